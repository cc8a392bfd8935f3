import { mkdirSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { comparedText, renderComparisonColumns } from "../../../advise/comparison.ts";
import type { Run } from "../../../council/plan.ts";
import { ansi } from "../../../document/terminal.ts";
import { ConsiliumError, UsageError } from "../../../platform/errors.ts";
import { rehearseWrite, writeAtomically, writeFault } from "../../../platform/files.ts";
import { renderConsensus } from "../../../report/consensus.ts";
import { renderOutcome } from "../../../report/markdown.ts";
import { fileNames } from "../../../report/publish.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { RUN_FLAGS } from "../flags.ts";
import { isRich, log, printMarkdown } from "../output.ts";
import { requestOf, workspaceOf } from "../request.ts";
import { exitCodeOf, runCouncil } from "../run-council.ts";
import { write } from "../stdio.ts";

// There is no chair, and there are no roles.
const { chair: _a, "chair-model": _b, "chair-timeout": _c, "smart-experts": _d, ...SHARED_FLAGS } = RUN_FLAGS;

const FLAGS = {
  "out-dir": { type: "string", hint: "DIR", description: "Write each answer to a file there" },
  ...SHARED_FLAGS,
} as const;

export const command = defineCommand({
  words: "<prompt> [@file] [-]",
  flags: FLAGS,
  examples: [
    'consilium compare -m codex -m claude:opus -m openai/gpt-5 "Find the bug" --file x.py',
    'consilium compare -m codex -m gemini "Write a README for this" @src/main.ts --out-dir drafts',
  ],
  async run(invocation) {
    const { flags, env } = invocation;
    const workspace = await workspaceOf(invocation);
    const request = await requestOf("compare", invocation);
    const folder = makeOutDir(invocation);
    const width = process.stdout.columns || Number(env.COLUMNS);

    const run = await runCouncil(workspace, flags, request, (done) => printAnswers(done, width));
    if (run && folder !== undefined) writeAnswers(run, folder);
    return exitCodeOf(run);
  },
});

/** Made first, so that a folder which cannot be used is refused while nothing has been spent. */
function makeOutDir({ flags, cwd }: Invocation<typeof FLAGS>): string | undefined {
  if (flags["out-dir"] === undefined || flags["dry-run"]) return undefined;
  if (flags["no-save"]) {
    log.warn("--no-save writes nothing, so --out-dir has no effect.");
    return undefined;
  }
  const folder = resolve(cwd, flags["out-dir"]);
  const fault = writeFault(folder, () => {
    mkdirSync(folder, { recursive: true });
    rehearseWrite(join(folder, "answer.md"));
  });
  if (fault) throw new UsageError(`${fault} --out-dir names another folder.`);
  return folder;
}

/** Columns need a width. Without one the reader is a program or a file, which is better served by whole lines. */
async function printAnswers(run: Run, width: number): Promise<void> {
  if (!(width > 0) || run.experts.length === 0) return printMarkdown(renderOutcome(run));
  // The columns have made the answers' own control characters visible, and `print` would strip our bold too.
  write("stdout", `${renderComparisonColumns(run.experts, width, isRich(process.stdout) ? ansi.bold : undefined)}\n`);
  if (run.metadata.consensus) await printMarkdown(`---\n\n${renderConsensus(run.metadata.consensus)}`);
}

/** A member that failed gets a file too, or its answer from an earlier run would pass for this one's. */
function writeAnswers({ experts }: Run, folder: string): void {
  const members = experts.map(({ agent }) => agent);
  const usual = fileNames(members);
  // Where case is ignored, claude.md would replace a project's CLAUDE.md.
  const others = readdirSync(folder)
    .map((name) => name.replace(/\.md$/, ""))
    .filter((name) => !usual.includes(name) && usual.some((own) => own.toLowerCase() === name.toLowerCase()));
  const names = fileNames([...others, ...members]).slice(others.length);
  for (const [index, expert] of experts.entries()) {
    const path = join(folder, `${names[index]}.md`);
    const fault = writeFault(path, () => writeAtomically(path, comparedText(expert).replace(/\n?$/, "\n")));
    if (fault) throw new ConsiliumError(fault);
    log.info(`Wrote ${path}`);
  }
}
