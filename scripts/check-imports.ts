// Fails when an import under src/ points up the list of layers in docs/architecture.md, or closes a circle.
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { ROOT } from "./tools.ts";

/** Top first. Folders in one row do not import each other. */
const ROWS = [
  ["index.ts"],
  ["wrapper", "library", "cli", "mcp", "plugin"],
  ["shared"],
  ["setup", "eval", "forge"],
  ["advise", "review", "decide"],
  ["report"],
  ["council"],
  ["harness", "repo"],
  ["catalog", "secrets"],
  ["config", "document"],
  ["platform"],
];
const EXCEPTIONS = ["cli>mcp"];
const rowOf = (layer: string): number => ROWS.findIndex((row) => row.includes(layer));

// Bun's own scanner drops type-only imports, which count here too.
const ANY_IMPORT = /\b(?:from|import)\s*\(?\s*"(\.[^"]+\.ts)"/g;
// A lazy import closes no circle: the table of commands loads `completions`, which reads the table.
const STATIC_IMPORT = /\bfrom "(\.[^"]+\.ts)"/g;

const layerOf = (path: string): string => path.replace(/^frontends\//, "").split("/")[0] ?? path;

function mayImport(from: string, to: string): boolean {
  return from === to || rowOf(to) > rowOf(from) || EXCEPTIONS.includes(`${from}>${to}`);
}

function importsByFile(source: string, pattern: RegExp): Map<string, string[]> {
  const files = [...new Bun.Glob("**/*.ts").scanSync(source)].map((file) => file.replaceAll("\\", "/")).sort();
  return new Map(
    files.map((file) => {
      const imports = [...readFileSync(`${source}/${file}`, "utf8").matchAll(pattern)];
      return [file, imports.map(([, target = ""]) => posix.join(posix.dirname(file), target))];
    }),
  );
}

function circles(imports: Map<string, string[]>): string[] {
  const found = new Set<string>();
  const done = new Set<string>();
  function visit(file: string, path: string[]): void {
    if (path.includes(file)) found.add(`A circle of imports: ${[...path.slice(path.indexOf(file)), file].join(" > ")}`);
    if (path.includes(file) || done.has(file)) return;
    for (const target of imports.get(file) ?? []) visit(target, [...path, file]);
    done.add(file);
  }
  for (const file of imports.keys()) visit(file, []);
  return [...found];
}

export function importViolations(source: string): string[] {
  const imports = importsByFile(source, ANY_IMPORT);
  const upwards = [...imports].flatMap(([file, targets]) => {
    const from = layerOf(file);
    if (rowOf(from) < 0) return [`${file}: "${from}" is not a known layer`];
    return targets
      .filter((target) => !mayImport(from, layerOf(target)))
      .map((target) => `${file}: ${from} may not import ${target}`);
  });
  return [...upwards, ...circles(importsByFile(source, STATIC_IMPORT))];
}

if (import.meta.main) {
  const violations = importViolations(`${ROOT}/src`);
  for (const violation of violations) console.error(violation);
  process.exit(violations.length > 0 ? 1 : 0);
}
