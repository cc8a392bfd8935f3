// What a pull request remembers of its reviews: the state in our summary, and what people have replied since.

import { clip, collapseSpaces } from "../platform/text.ts";
import { dismissFinding, findingIdIn, type ReviewHistory, reopenFinding } from "../review/history.ts";
import type { Comment, PullRequestClient } from "./forge.ts";
import type { FindingMark } from "./inline-comment.ts";
import { findingOf, findingThreads, summaryIn } from "./post.ts";
import { type State, stateIn } from "./state.ts";

/** `/consilium dismiss` or `/consilium reopen`, from someone with write access. */
export interface Command {
  verb: "dismiss" | "reopen";
  /** The id that the command names, or the mark of the thread that it is in. */
  target: FindingMark;
  reason: string;
}

export interface Remembered {
  /** Absent before the first review, and when the state cannot be read. */
  history?: ReviewHistory;
  /** As after a force-push. The first warning says why. */
  needsFullReview: boolean;
  /** Oldest first. */
  commands: Command[];
  warnings: string[];
}

// Only at the very start, where our own comments never have a model's text, and up to the end of that paragraph.
const COMMAND = /^\s*\/consilium[ \t]+(dismiss|reopen)\b:?[ \t]*(?:`?(F[\da-f]{6})\b`?:?)?\s*([\s\S]*?)(?:\n\s*\n|$)/i;
const REASON_LENGTH = 1000;

export async function recallPullRequest(pull: PullRequestClient): Promise<Remembered> {
  const comments = await pull.comments();
  const found = stateIn(summaryIn(comments, "review")?.body ?? "");
  const state = found === "unreadable" ? undefined : found;
  const fault = await faultIn(found, pull);
  const replies = (await findingThreads(pull)).flatMap(({ mark, replies }) =>
    replies.map((reply) => ({ ...reply, mark })),
  );
  const { commands, warnings } = await commandsIn([...replies, ...comments], pull);
  return {
    history: state?.history,
    needsFullReview: fault !== undefined,
    commands,
    warnings: fault ? [`${fault} Everything is reviewed again.`, ...warnings] : warnings,
  };
}

/** Why the next review cannot build on the state. */
async function faultIn(state: State | "unreadable" | undefined, pull: PullRequestClient): Promise<string | undefined> {
  if (state === undefined) return undefined;
  if (state === "unreadable") return "The history in the summary comment is damaged, or from a newer Consilium.";
  const relation = await pull.compareWithHead(state.commit);
  if (relation === "unknown") return `${pull.forgeName} would not compare the last reviewed commit with the head.`;
  if (relation !== "head" && relation !== "ancestor") {
    return `The last reviewed commit, ${state.commit.slice(0, 10)}, is no longer in the pull request.`;
  }
  return state.isCut ? "The history was too long for the summary comment." : undefined;
}

export function parseCommand(body: string): { verb: Command["verb"]; id?: string; reason: string } | undefined {
  const [, verb, id, reason = ""] = COMMAND.exec(body) ?? [];
  if (!verb) return undefined;
  return {
    verb: verb.toLowerCase() === "dismiss" ? "dismiss" : "reopen",
    id: id && findingIdIn(id),
    reason: clip(collapseSpaces(reason).trim(), REASON_LENGTH),
  };
}

async function commandsIn(
  comments: (Comment & { mark?: FindingMark })[],
  pull: PullRequestClient,
): Promise<Pick<Remembered, "commands" | "warnings">> {
  const access = new Map<string, boolean | undefined>();
  const commands: Command[] = [];
  const warnings = new Set<string>();
  comments.sort((a, b) => (a.createdAt ?? "").localeCompare(b.createdAt ?? ""));
  for (const { body, author, mark } of comments) {
    const command = parseCommand(body);
    if (!command || !author) continue;
    if (!access.has(author.login)) access.set(author.login, await pull.canWrite(author));
    if (!access.get(author.login)) continue;
    const { verb, id, reason } = command;
    const target = id ? { id, fingerprint: "" } : mark;
    if (target && (reason || verb === "reopen")) {
      commands.push({ verb, target, reason });
    } else {
      const form = `/consilium ${verb}${mark ? "" : " ID"}${verb === "dismiss" ? " REASON" : ""}`;
      warnings.add(`A command from ${author.login} is ignored. Write it as "${form}".`);
    }
  }
  const refused = [...access.keys()].filter((login) => access.get(login) === false);
  const unchecked = [...access.keys()].filter((login) => access.get(login) === undefined);
  if (unchecked.length > 0) {
    warnings.add(
      `${pull.forgeName} would not say who has write access, so commands from ${unchecked.join(", ")} are ignored.`,
    );
  }
  if (refused.length > 0) warnings.add(`Commands need write access, so those from ${refused.join(", ")} are ignored.`);
  return { commands, warnings: [...warnings] };
}

/** Every review applies all of them again, so the last word on a finding holds even if a state was lost. */
export function applyCommands(history: ReviewHistory, commands: Command[]): ReviewHistory {
  return commands.reduce((edited, { verb, target, reason }) => {
    const finding = findingOf(target, edited.findings);
    if (!finding || finding.status === "fixed") return edited;
    if (verb === "dismiss") return dismissFinding(edited, finding.id, reason);
    return finding.status === "dismissed" ? reopenFinding(edited, finding.id) : edited;
  }, history);
}

/** Warnings for the commands that name an id which the history lacks, as after a typing error. */
export function unknownIds({ findings }: ReviewHistory, commands: Command[]): string[] {
  // Only the mark of a thread has a fingerprint.
  const typed = commands.map(({ target }) => target).filter(({ fingerprint }) => !fingerprint);
  const ids = typed.filter((target) => !findingOf(target, findings)).map(({ id }) => id);
  return [...new Set(ids)].map((id) => `A command names ${id}, which is no finding of this pull request.`);
}
