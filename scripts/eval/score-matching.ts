// How well the matching of findings to a fix agrees with labels on "this is the known regression".
// A third argument is the judge: a program that reads a prompt on stdin and prints its reply.
import { execFileSync } from "node:child_process";
import { commitMessage, diffOfFix, editsOfFix } from "../../src/eval/history.ts";
import { createMatcher, judgeTask, type Match, readRuling } from "../../src/eval/match.ts";
import { fence, paragraphs } from "../../src/platform/prompt.ts";
import type { Repository } from "../../src/repo/git.ts";
import { type LabelledCase, labelledRepositories } from "./labelled.ts";

type Findings = LabelledCase["findings"];

const judge = process.argv[4];

async function acceptedByJudge(repository: Repository, fix: string, findings: Findings): Promise<Findings> {
  if (!judge || findings.length === 0) return [];
  const diff = await diffOfFix(repository, fix, [...(await editsOfFix(repository, fix)).keys()]);
  const input = paragraphs(judgeTask(await commitMessage(repository, fix), findings), diff && fence("diff", diff));
  const named = readRuling(execFileSync(judge, { input, encoding: "utf8" }), findings.length);
  if (!named) console.error(`The judge gave no ruling on ${fix}.`);
  return findings.filter((_, at) => named?.includes(at));
}

const scored: { match: Match | undefined; isAccepted: boolean; isKnown: boolean }[] = [];
for (const { repository, cases } of labelledRepositories()) {
  for (const { commit, fix, defects, findings } of cases) {
    const matcher = await createMatcher(repository, { commit, fix });
    for (const own of Map.groupBy(findings, ({ agent }) => agent).values()) {
      const matches = matcher(own);
      const accepted = await acceptedByJudge(
        repository,
        fix,
        own.filter((_, at) => matches[at] === "unsure"),
      );
      for (const [at, finding] of own.entries()) {
        const isKnown = defects[finding.defect]?.known === true;
        scored.push({ match: matches[at], isAccepted: accepted.includes(finding), isKnown });
      }
    }
  }
}

type Scored = (typeof scored)[number];

function agreement(isTaken: (each: Scored) => boolean): object {
  const [taken, known] = [scored.filter(isTaken), scored.filter(({ isKnown }) => isKnown)];
  const right = taken.filter(({ isKnown }) => isKnown).length;
  const share = (all: Scored[]): string => `${(right / all.length).toFixed(2)} (${right} of ${all.length})`;
  return { precision: share(taken), recall: share(known) };
}

console.log(
  `${scored.length} findings, of which ${scored.filter(({ match }) => match === "unsure").length} need the judge.`,
);
console.table({
  "lines alone": agreement(({ match }) => match === "match"),
  "lines, and all that need the judge": agreement(({ match }) => match !== "other"),
  ...(judge && { "lines and the judge": agreement(({ match, isAccepted }) => match === "match" || isAccepted) }),
});
