// The MCP SDK builds a zod schema for every message of the protocol as it loads, which is a third of the server's start.
// Marked as free of side effects, those that no code uses are left out by the bundler.
import { readFileSync } from "node:fs";
import { type Expression, parse } from "acorn";

const SDK_TYPES = /@modelcontextprotocol[\\/]sdk[\\/]dist[\\/]esm[\\/]types\.js$/;
/** SDK 1.32 declares over 150. */
const FEWEST_SCHEMAS = 100;

/** Fails the build if an upgrade has moved the schemas, since the server would only get slower. */
export const dropUnusedSdkSchemas: Bun.BunPlugin = {
  name: "drop-unused-sdk-schemas",
  setup(build) {
    let marked = 0;
    build.onLoad({ filter: SDK_TYPES }, ({ path }) => {
      const { contents, count } = markSchemasPure(readFileSync(path, "utf8"));
      marked = count;
      return { contents, loader: "js" };
    });
    build.onEnd(({ success }) => {
      if (!success || marked >= FEWEST_SCHEMAS) return;
      throw new Error(`Found ${marked} schemas in the MCP SDK's types.js. Update scripts/packaging/sdk-schemas.ts.`);
    });
  },
};

/** Wraps the value of each top-level `…Schema` constant in a call that the bundler may drop. */
export function markSchemasPure(source: string): { contents: string; count: number } {
  const values = parse(source, { ecmaVersion: "latest", sourceType: "module" })
    .body.map((node) => (node.type === "ExportNamedDeclaration" ? node.declaration : node))
    .flatMap((node) => (node?.type === "VariableDeclaration" ? node.declarations : []))
    .flatMap(({ id, init }) => (init && id.type === "Identifier" && id.name.endsWith("Schema") ? [init] : []));
  const wrap = (text: string, { start, end }: Expression): string =>
    `${text.slice(0, start)}/* @__PURE__ */ (() => (${text.slice(start, end)}))()${text.slice(end)}`;
  // From the last, so that the positions of the others stay true.
  return { contents: values.reduceRight(wrap, source), count: values.length };
}
