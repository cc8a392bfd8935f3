// The chair's two small questions: which names mean one option, and what to call the decision.

import * as v from "valibot";
import { readReply } from "../council/engine/read-reply.ts";
import type { Council } from "../council/mode.ts";
import { partsOf } from "../council/result.ts";
import { fromUser } from "../harness/conversation.ts";
import { oneLine } from "../platform/text.ts";
import type { DecideInput, Decision, Group } from "./decision.ts";
import { GROUP_AGAIN, groupingPrompt, TITLE_AGAIN, titlePrompt } from "./prompts.ts";

const LONGEST_TITLE = 100;

const GroupingReply = v.object({ same: v.array(v.array(v.string())) });

const TitleReply = v.object({
  title: v.pipe(
    v.string(),
    v.transform((title) => oneLine(title).replace(/[.。]$/, "")),
    v.regex(/[\p{L}\d]/u),
    v.maxLength(LONGEST_TITLE),
  ),
});

interface Question<Value> {
  stage: string;
  prompt: string;
  /** Sent once, if `read` gives nothing. */
  again: string;
  read(reply: string): Value | undefined;
}

interface ChairReply<Value> {
  /** Undefined if the chair gave no reply that could be read. */
  value: Value | undefined;
  /** False if the call failed, so that a resume may still get a reply. */
  hasReplied: boolean;
}

export function askForGrouping(council: Council<DecideInput>, names: string[]): Promise<ChairReply<Group[]>> {
  const prompt = groupingPrompt(council.plan, names);
  return ask(council, { stage: "group", prompt, again: GROUP_AGAIN, read: (reply) => readGrouping(reply, names) });
}

export function askForTitle(council: Council<DecideInput>, decision: Decision): Promise<ChairReply<string>> {
  const prompt = titlePrompt(council.plan, decision);
  const read = (reply: string): string | undefined => readReply(reply, TitleReply).value?.title;
  return ask(council, { stage: "title", prompt, again: TITLE_AGAIN, read });
}

/** The groups of two or more. Undefined, unless every name in the reply is one of `names` and stands there once. */
export function readGrouping(reply: string, names: string[]): Group[] | undefined {
  const lists = readReply(reply, GroupingReply).value?.same;
  if (lists === undefined) return undefined;
  const listed = lists.flat();
  if (listed.some((name) => !names.includes(name))) return undefined;
  if (new Set(listed).size < listed.length) return undefined;
  return lists.flatMap((list) => {
    const [option] = list;
    return option !== undefined && list.length > 1 ? [{ option, names: list }] : [];
  });
}

async function ask<Value>(
  council: Council,
  { stage, prompt, again, read }: Question<Value>,
): Promise<ChairReply<Value>> {
  const secondAsk = (reply: string): string | undefined => (read(reply) === undefined ? again : undefined);
  const answer = await council.ask(council.plan.chairSeat, stage, [fromUser(prompt)], secondAsk);
  const [reply] = partsOf(answer);
  return { value: reply && read(reply.correction ?? reply.text), hasReplied: answer.success };
}
