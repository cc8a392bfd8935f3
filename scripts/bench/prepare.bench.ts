import { join } from "node:path";
import { createSandbox } from "../../test/support/sandbox.ts";
import { type Figure, inTurns, median, succeeding } from "./measure.ts";

const MB = 1_000_000;

/**
 * Code with long names, which the secret rules have to look at, and a password to mask every 25 lines. The host is an
 * example, so none is a finding: their slow digests would take the same seconds at both sizes, and flatter the ratio.
 */
function source(bytes: number, seed: number): string {
  let text = "";
  for (let line = 0; text.length < bytes; line++) {
    text +=
      line % 25 === 0
        ? `const url${line} = "postgres://app:pw${seed}x${line}@db.example.com/shop";\n`
        : `const value${line} = ${line % 5 ? "total" : "computeTheRunningTotalOf"}(items[${seed}], token, ${line});\n`;
  }
  return text;
}

const files = (count: number, bytes: number): string[] =>
  Array.from({ length: count }, (_, at) => source(bytes / count, at));
const oneLine = (): string => source(MB, 0).replaceAll("\n", " ");

export default async function prepare(): Promise<Figure[]> {
  await using sandbox = await createSandbox({ opencode: false });
  const staged = (name: string, contents: string[]) => {
    for (const [at, content] of contents.entries()) sandbox.write(`${name}/part${at % 40}/file${at}.js`, content);
    sandbox.git("init", "--quiet", name);
    sandbox.git("-C", name, "add", "--all");
    const options = { program: process.execPath, cwd: join(sandbox.work, name) };
    return async (): Promise<{ ms: number; mb: number }> => {
      const { json } = await succeeding(sandbox.run([join(import.meta.dir, "prepare-once.ts")], options));
      if (json.length < contents.join("").length) throw new Error(`Not all of the ${name} change was read.`);
      return json;
    };
  };
  const samples = await inTurns({
    small: staged("small", files(200, MB)),
    large: staged("large", [...files(1999, 9 * MB), oneLine()]),
    line: staged("line", [oneLine()]),
  });

  const rows = (what: string, of: typeof samples.small): Figure[] =>
    (["ms", "mb"] as const).map((key) => {
      const [measured, against] = [of, samples.small].map((costs) => median(costs.map((cost) => cost[key])));
      const [quantity, unit] = key === "ms" ? ["time", "ms"] : ["added memory", "MB"];
      return { what: `Preparing ${what}, against 1 MB in 200 files: ${quantity}`, measured, against, unit, atMost: 12 };
    });
  return [
    ...rows("10 MB in 2,000 files (one a 1 MB line)", samples.large),
    ...rows("a single 1 MB line", samples.line),
  ];
}
