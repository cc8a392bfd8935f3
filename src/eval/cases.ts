// The case file: pairs of a faulty commit and the commit that fixed it. People edit it.
import * as v from "valibot";
import { parseJsonc } from "../config/jsonc.ts";
import { describeIssue, pathOf } from "../config/validate.ts";
import { UsageError } from "../platform/errors.ts";
import { askGit, findCommit, type Repository } from "../repo/git.ts";

export const CASES_VERSION = 1;

const revision = v.pipe(v.string(), v.trim(), v.nonEmpty());

const CaseSchema = v.object({
  commit: revision,
  fix: revision,
  /** How the pair was found. `blame` is a guess; in the others the fix names its cause. */
  source: v.optional(v.picklist(["named", "revert", "blame"])),
  /** The first line of the fix's message. */
  subject: v.optional(v.string()),
});

const CaseFileSchema = v.object({ version: v.optional(v.literal(CASES_VERSION)), cases: v.array(CaseSchema) });

export type EvalCase = v.InferOutput<typeof CaseSchema>;

export function parseCases(text: string, file: string): EvalCase[] {
  const { value, placeOf } = parseJsonc(text, file);
  if (typeof value.version === "number" && value.version > CASES_VERSION) {
    throw new UsageError(`${file} has version ${value.version}, from a newer Consilium. Upgrade to read it.`);
  }
  const parsed = v.safeParse(CaseFileSchema, value);
  if (!parsed.success) {
    const [issue] = parsed.issues;
    throw new UsageError(`${placeOf(pathOf(issue))}: ${describeIssue(issue)}`);
  }
  const { cases } = parsed.output;
  if (cases.length === 0) {
    throw new UsageError(`${file} has no cases. Add some, or find them with \`consilium eval mine\`.`);
  }
  return cases;
}

/** The cases with full hashes. A mistake in any of them is refused before a model is paid. */
export async function resolveCases(repository: Repository, cases: EvalCase[]): Promise<EvalCase[]> {
  const resolved: EvalCase[] = [];
  for (const [index, each] of cases.entries()) {
    const name = `Case ${index + 1}`;
    const commit = await fullHash(repository, each.commit, name);
    const fix = await fullHash(repository, each.fix, name);
    if (commit === fix) throw new UsageError(`${name} names one commit as its own fix. Correct or remove it.`);
    const isFixOlder = (await askGit(repository, ["merge-base", "--is-ancestor", fix, commit])) !== undefined;
    if (isFixOlder) throw new UsageError(`${name} has a fix that is older than its commit. Swap the two.`);
    const isRepeat = resolved.some((earlier) => earlier.commit === commit && earlier.fix === fix);
    if (isRepeat) throw new UsageError(`${name} repeats an earlier case. Remove it.`);
    resolved.push({ ...each, commit, fix });
  }
  return resolved;
}

async function fullHash(repository: Repository, rev: string, caseName: string): Promise<string> {
  const sha = await findCommit(repository, rev);
  if (sha) return sha;
  throw new UsageError(
    `${caseName} names ${JSON.stringify(rev)}, which is no commit of this repository. Fetch it (in a shallow clone, with "git fetch --unshallow"), or remove the case.`,
  );
}
