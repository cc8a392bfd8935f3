// The previous release, to measure against.
import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { ROOT } from "../root.ts";

const PREVIOUS_RELEASE = "7bdfc4e";

/** BENCH_RELEASE may name a binary. Otherwise the release is built once, from this repository's history. */
export async function previousBinary(): Promise<string> {
  if (process.env.BENCH_RELEASE) return resolve(process.env.BENCH_RELEASE);
  const folder = join(ROOT, ".tools", `release-${PREVIOUS_RELEASE}`);
  const binary = join(folder, "dist", "consilium");
  if (existsSync(binary)) return binary;
  mkdirSync(folder, { recursive: true });
  await Bun.$`git archive ${PREVIOUS_RELEASE} | tar -x -C ${folder}`.cwd(ROOT);
  await Bun.$`npm ci --ignore-scripts --no-audit --no-fund`.cwd(folder).quiet();
  await Bun.$`${process.execPath} scripts/build.ts --binary`.cwd(folder);
  return binary;
}
