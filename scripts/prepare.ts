// npm's `prepare` step: builds the package's JavaScript, which an install from a git URL does not have yet.
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { name } from "../package.json" with { type: "json" };
import { buildJavaScript } from "./packaging/javascript.ts";
import { ROOT } from "./root.ts";

/**
 * To prepare a git URL, npm 10 to 12 run `npm install` in a temporary clone. Under `npm install -g` that is global too,
 * and links the clone in the package's place. npm would then unpack the package through the link, and delete the clone.
 */
function unlinkTemporaryClone(): void {
  const { _PACOTE_NO_PREPARE_: isGitInstall, npm_config_global_prefix: prefix } = process.env;
  if (!isGitInstall || !prefix) return;
  const installed = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", name);
  if (!lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (realpathSync(installed) !== realpathSync(ROOT)) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

await buildJavaScript(join(ROOT, "dist"));
unlinkTemporaryClone();
