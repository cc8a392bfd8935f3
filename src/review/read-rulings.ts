// Reads a checker's reply as rulings. A rejection counts only with a reason, and with a quote that code then finds.

import * as v from "valibot";
import { readReply } from "../council/engine/read-reply.ts";
import { quotedLines } from "./find-quote.ts";
import type { ReviewFinding } from "./finding.ts";
import type { Grounder } from "./ground.ts";

export type Ruling = Pick<ReviewFinding, "confirmed" | "rejected" | "chairReason" | "evidence" | "checkedBy">;

/** The form that the prompt shows. */
export const SAMPLE_RULING = {
  id: "the finding's id",
  reason: "one sentence that points to the code",
  verdict: "confirm or reject",
  evidence: { file: "path/as/shown", quote: "the line that decides it, copied exactly" },
};

/** A field that is missing, or is not text, is empty. It then voids its own ruling and no other. */
const TextSchema = v.fallback(v.pipe(v.string(), v.trim()), "");
const KeywordSchema = v.fallback(v.pipe(v.string(), v.trim(), v.toLowerCase()), "");

const CheckSchema = v.strictObject({
  id: KeywordSchema,
  reason: TextSchema,
  verdict: KeywordSchema,
  evidence: v.fallback(v.optional(v.object({ file: TextSchema, quote: v.string() })), undefined),
});
type Check = v.InferOutput<typeof CheckSchema>;

const FormSchema = v.strictObject({ checks: v.array(CheckSchema) });

/** The rulings on `ids`. One on any other finding is ignored, and two that contradict each other decide nothing. */
export async function readRulings(reply: string, ids: string[], ground: Grounder): Promise<Map<string, Ruling>> {
  const checks = readReply(reply, FormSchema).value?.checks ?? [];
  const rulings = new Map<string, Ruling>();
  for (const id of ids) {
    const own = checks.filter((check) => check.id === id.toLowerCase());
    const last = own.at(-1);
    if (!last) continue;
    const verdict = own.every((check) => check.verdict === last.verdict) ? last.verdict : undefined;
    const chairReason = last.reason.toLowerCase().includes(SAMPLE_RULING.reason) ? "" : last.reason;
    const evidence = await findEvidence(last, ground);
    if (verdict === "confirm") {
      rulings.set(id, { confirmed: true, ...(chairReason && { chairReason }), ...(evidence && { evidence }) });
    } else if (verdict === "reject" && chairReason && evidence) {
      rulings.set(id, { rejected: true, chairReason, evidence });
    } else if (chairReason) {
      rulings.set(id, { chairReason });
    }
  }
  return rulings;
}

async function findEvidence({ evidence }: Check, ground: Grounder): Promise<ReviewFinding["evidence"]> {
  if (!evidence?.file) return undefined;
  const file = evidence.file.replace(/:\d+(?:-\d+)?$/, "");
  const found = await ground({ file, quote: evidence.quote, line: null });
  if (!("match" in found)) return undefined;
  const { anchor } = found.match;
  return {
    file: found.file,
    line: anchor.line,
    quote: quotedLines(found.match) ?? evidence.quote,
    ...(anchor.kind === "removed" && { removed: true }),
  };
}
