// Packs the npm package into release/, pinning the checksums of the archives that `npm run release` left there.
// The bundle for Claude Desktop is made from it.
import { checksumsIn } from "./packaging/archives.ts";
import { writeMcpBundle } from "./packaging/mcp-bundle.ts";
import { refuse, releaseOptions } from "./packaging/options.ts";
import { packTarball } from "./packaging/tarball.ts";

const { out, url, repository } = releaseOptions({ repository: { type: "string" } });
const sha256 = checksumsIn(out);
const targets = Object.keys(sha256);
if (url && targets.length === 0)
  refuse(`${out} holds no archive of this version to pin. Run \`npm run release\` first.`);

const tarball = await packTarball(out, { url, sha256 }, repository);
console.log(tarball);
console.error(`For Claude Desktop: ${writeMcpBundle(out, tarball)}`);
if (targets.length > 0) console.error(`Pinned binaries: ${targets.join(", ")}${url ? `, at ${url}` : ""}.`);
console.error(`To install it: npm install -g ${JSON.stringify(tarball)}`);
