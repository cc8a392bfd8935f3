// Builds dist/: this machine's binary and the npm package's JavaScript. `--binary` builds the binary alone.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { compileBinary } from "./packaging/binary.ts";
import { buildJavaScript } from "./packaging/javascript.ts";
import { ROOT } from "./tools.ts";

const { values: only } = parseArgs({ options: { binary: { type: "boolean" } } });
const dist = join(ROOT, "dist");

await compileBinary(join(dist, "consilium"));
if (!only.binary) await buildJavaScript(dist);
