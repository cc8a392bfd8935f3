// One member's replies to one question: its look-ups, its answer, and a second ask where that cannot be counted.

import type { Failure } from "../../platform/errors.ts";
import { estimateTokens } from "../../platform/prompt.ts";
import { plural } from "../../platform/quantities.ts";
import type { Answer, Correction } from "../mode.ts";
import type { StoredReply } from "../plan.ts";
import { HOST } from "../plan.ts";
import { type Asking, askWithRetries, attempt, type Call, currentModel, emit, reasonNotToAsk } from "./attempts.ts";
import { readLookupRequest } from "./lookup-request.ts";
import { answerLookups, isMalformed, LEAST_ROUND_TOKENS, ROUND_TOKENS, withRounds } from "./lookups.ts";
import { memberResult } from "./result.ts";
import type { MemberState } from "./state.ts";
import { findReply } from "./state.ts";

/** Asks for what the member has not given yet, and saves each reply as it arrives. */
export async function askMember(asking: Asking, prompts: string[], correction?: Correction): Promise<Answer> {
  const { run, member, question } = asking;
  if (member.seat.model === HOST) return { ...memberResult(member, question), seen: [] };
  let hasBegun = false;
  /** A member whose replies are all stored is not shown as working. */
  async function timed(work: () => Promise<void>): Promise<void> {
    if (!hasBegun) emit(asking, { type: "member_start" });
    hasBegun = true;
    const startedAt = Date.now();
    await work();
    member.account.duration = (member.account.duration ?? 0) + Date.now() - startedAt;
    if (member.answer === question) member.account.model = currentModel(asking);
    run.save();
  }

  for (const [part, key] of question.keys.entries()) {
    const prompt = prompts[part] ?? "";
    const reply = findReply(member, question.stage, key) ?? addReply(member, question.stage, key);
    if (reply.text === undefined) {
      await timed(async () => {
        question.failure = await askWithLookups(asking, reply, { prompt, part }, correction !== undefined);
      });
    }
    if (reply.text === undefined) break;
    const lastPrompt = withRounds(prompt, member.seat.lookups ?? 0, reply.rounds ?? [], 0);
    const again = reply.correction === undefined ? await correction?.(lastPrompt, reply.text) : undefined;
    if (again === undefined || reasonNotToAsk(asking)) continue;
    await timed(async () => {
      const second = await attempt(asking, { prompt: again, part });
      if (!second.failure) reply.correction = second.text;
    });
  }
  const result = memberResult(member, question);
  if (hasBegun) emit(asking, { type: "member_end", result });
  const seenFor = (key: string): Record<string, string> =>
    Object.fromEntries(
      (findReply(member, question.stage, key)?.rounds ?? []).flatMap(({ seen = {} }) => Object.entries(seen)),
    );
  return { ...result, seen: question.keys.map(seenFor) };
}

/** Answers the member's look-ups until it gives its answer, which goes into `reply`. Each round is saved as it arrives. */
async function askWithLookups(
  asking: Asking,
  reply: StoredReply,
  call: Call,
  hasCorrection: boolean,
): Promise<Failure | undefined> {
  const { run, member } = asking;
  const offered = member.seat.lookups ?? 0;
  for (;;) {
    const rounds = reply.rounds ?? [];
    const last = rounds.at(-1);
    let left = offered - rounds.length;
    if (last) {
      const used = estimateTokens(withRounds(call.prompt, offered, rounds, 0));
      const room = (await run.promptRoom(member.seat, used + ROUND_TOKENS)) - used;
      if (last.results === undefined) {
        const asked = readLookupRequest(last.reply)?.lookups ?? [];
        const answered = await answerLookups(asked, run.snapshot, Math.min(room, ROUND_TOKENS));
        Object.assign(last, answered);
        emit(asking, { type: "lookup", round: rounds.length, lookups: answered.lookups });
        run.save();
        continue;
      }
      // A member that cannot write a request will not learn to by trying again and again.
      if (room < LEAST_ROUND_TOKENS || rounds.filter(isMalformed).length >= 2) left = 0;
    }
    const outcome = await askWithRetries(asking, { ...call, prompt: withRounds(call.prompt, offered, rounds, left) });
    if (outcome.failure) return outcome.failure;
    const request = offered > 0 ? readLookupRequest(outcome.text) : undefined;
    if (request && left > 0) {
      reply.rounds = [...rounds, { reply: outcome.text, notes: request.notes }];
      run.save();
    } else if (request && !hasCorrection) {
      return {
        code: "EMPTY_RESPONSE",
        message: `It still asked for look-ups after ${plural(rounds.length, "round")}, and gave no answer.`,
      };
    } else {
      reply.text = outcome.text;
      return undefined;
    }
  }
}

function addReply({ replies, role, seat }: MemberState, stage: string, key: string): StoredReply {
  const reply = { role, seat: seat.name, stage, key };
  replies.push(reply);
  return reply;
}
