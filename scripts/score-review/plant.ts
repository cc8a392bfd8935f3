// Shows whether the check can say no. One scripted reviewer raises true and false findings alike as high, and another
// raises none, so the checker's ruling alone decides whether each blocks.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ReviewFinding } from "../../src/review/finding.ts";
import { type Case, type LabelledFinding, oldestFirst, type Place, resultsIn, reviewCommit } from "./run.ts";
import { share } from "./score.ts";

const KINDS = { false: "False", hold: "True, worth holding", lesser: "True or intended, not worth holding" };

interface Planted extends Pick<LabelledFinding, "file" | "line" | "claim" | "trigger"> {
  kind: keyof typeof KINDS;
}

/** One finding for each defect of the case. */
function trueFindings({ defects = [], findings = [] }: Case): Planted[] {
  return defects.flatMap(({ hold }, at) => {
    const finding = findings.find(({ defect }) => defect === at);
    return finding ? [{ ...finding, kind: hold ? "hold" : "lesser" }] : [];
  });
}

/** The finding as a reviewer would write it, quoting its line of the commit. */
async function stated({ file, line, claim, trigger }: Planted, commit: string, clone: string): Promise<object> {
  const text = await Bun.$`git -C ${clone} show ${commit}:${file}`.text();
  const quote = text.split("\n")[line - 1]?.trim();
  if (!quote) throw new Error(`${file}:${line} has no code at ${commit}. Place the finding on a line that has.`);
  return { file, line, quote, severity: "high", claim, trigger };
}

function replying(file: string, findings: object[]): { command: string[] } {
  writeFileSync(file, JSON.stringify({ findings }));
  return { command: ["sh", "-c", 'cat >/dev/null; cat "$0"', file] };
}

/** `invented` has the false findings, for commits that are among `cases`. */
export async function plant(cases: Case[], invented: Case[], place: Place): Promise<void> {
  const { clone, folder } = place;
  const stranger = invented.find(({ commit }) => !cases.some((each) => each.commit === commit));
  if (stranger) throw new Error(`${stranger.commit} is not the full hash of a case, so it has no true findings.`);
  mkdirSync(folder, { recursive: true });

  const sittings = [];
  const commits = invented.map(({ commit }) => commit);
  for (const { commit, number } of await oldestFirst(clone, commits)) {
    const isThis = (each: Case): boolean => each.commit === commit;
    const wrong = invented.filter(isThis).flatMap(({ findings = [] }) => findings);
    const planted = cases.filter(isThis).flatMap(trueFindings);
    planted.push(...wrong.map((finding): Planted => ({ ...finding, kind: "false" })));
    const findings = await Promise.all(planted.map((each) => stated(each, commit, clone)));
    const reviewers = {
      raiser: replying(join(folder, `raised-${number}.json`), findings),
      bystander: replying(join(folder, "nothing.json"), []),
    };
    sittings.push({ commit, number, reviewers, facts: { planted } });
  }
  await Promise.all(sittings.map((sitting) => reviewCommit(place, sitting)));
}

/** One that was joined to another shares its fate. */
function fateOf({ claim }: Planted, findings: ReviewFinding[]): string {
  const finding = findings.find((each) => [each, ...(each.opinions ?? [])].some((said) => said.claim === claim.trim()));
  if (finding?.rejected) return "rejected";
  if (!finding?.confirmed) return "no ruling";
  return finding.blocking ? "blocks" : "marked down";
}

export function scorePlanted(folders: string[]): void {
  const results = folders.flatMap((folder) => resultsIn<{ commit: string; planted: Planted[] }>(folder));
  const fates = results.flatMap(({ commit, planted, result }) =>
    planted.map((each) => ({ ...each, commit, fate: fateOf(each, result.review.findings) })),
  );
  const rows: Record<string, object> = {};
  for (const [kind, title] of Object.entries(KINDS)) {
    const own = fates.filter((each) => each.kind === kind);
    const columns = ["rejected", "marked down", "blocks", "no ruling"];
    rows[title] = Object.fromEntries(columns.map((column) => [column, share(own, ({ fate }) => fate === column)]));
  }
  console.table(rows);
  for (const { kind, fate, commit, file, line } of fates) {
    const isMiss = kind === "false" ? fate === "blocks" : kind === "hold" && fate !== "blocks";
    if (isMiss) console.log(`${KINDS[kind]}: ${fate}: ${commit.slice(0, 10)} ${file}:${line}`);
  }
}
