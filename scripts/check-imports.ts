// Fails when an import under src/ points up the list of layers in docs/architecture.md.
import { readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { ROOT } from "./tools.ts";

const FRONT_ENDS = ["index.ts", "wrapper", "library", "cli", "mcp", "plugin"];
const BELOW = [
  "app",
  "setup",
  "modes",
  "engine",
  "publish",
  "harness",
  "context",
  "catalog",
  "runs",
  "analysis",
  "report",
  "config",
];
const LAYERS = [...FRONT_ENDS, ...BELOW, "core"];
const BETWEEN_FRONT_ENDS = ["index.ts>library", "cli>mcp"];

// Bun's own scanner drops type-only imports, which count here too.
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*"(\.[^"]+)"/g;

const layerOf = (path: string): string => path.split(sep)[0] ?? path;

function mayImport(from: string, to: string): boolean {
  if (from === to) return true;
  if (FRONT_ENDS.includes(to)) return BETWEEN_FRONT_ENDS.includes(`${from}>${to}`);
  return LAYERS.indexOf(to) > LAYERS.indexOf(from);
}

export function importViolations(source: string): string[] {
  return [...new Bun.Glob("**/*.ts").scanSync(source)].sort().flatMap((file) => {
    const from = layerOf(file);
    if (!LAYERS.includes(from)) return [`${file}: "${from}" is not a known layer`];
    return [...readFileSync(join(source, file), "utf8").matchAll(RELATIVE_IMPORT)]
      .map(([, target = ""]) => relative(source, join(source, dirname(file), target)))
      .filter((target) => target !== join("..", "package.json") && !mayImport(from, layerOf(target)))
      .map((target) => `${file}: ${from} may not import ${target}`);
  });
}

if (import.meta.main) {
  const violations = importViolations(join(ROOT, "src"));
  for (const violation of violations) console.error(violation);
  process.exit(violations.length > 0 ? 1 : 0);
}
