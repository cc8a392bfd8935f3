// The .mcpb bundle, which Claude Desktop installs: the npm package's JavaScript in a zip, with a manifest.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";
import { parseTar } from "nanotar";
import { BUNDLE_MANIFEST } from "./manifests.ts";

const NEEDED = /^package\/(?:package\.json|LICENSE|dist\/[^/]+\.(?:js|txt))$/;

/** Gives the bundle's path. */
export function writeMcpBundle(folder: string, tarball: string): string {
  const files = parseTar(Bun.gunzipSync(readFileSync(tarball)))
    .filter(({ name }) => NEEDED.test(name))
    .map(({ name, data }) => [name.slice("package/".length), data]);
  const manifest = Buffer.from(`${JSON.stringify(BUNDLE_MANIFEST, null, 2)}\n`);
  const path = join(folder, `consilium-${BUNDLE_MANIFEST.version}.mcpb`);
  writeFileSync(path, zipSync({ "manifest.json": manifest, ...Object.fromEntries(files) }));
  return path;
}
