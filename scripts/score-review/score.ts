// Counts the reviews in some folders: their findings by model-made labels, and their cost by the prompts that were sent.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readLookupRequest } from "../../src/council/engine/lookup-request.ts";
import { otherClaims, stands } from "../../src/review/finding-facts.ts";
import { type Case, readJson, resultsIn } from "./run.ts";

/** labels.json has one for each finding that stands, under a key such as "03/F3fa9c1". */
interface Label {
  /** It is the regression that the case's fix mends. */
  known: boolean;
  /** A maintainer would hold the merge for it. */
  hold: boolean;
  /** The key of the finding that says the same. Of two such findings, one has it. */
  duplicateOf?: string;
}

/** What a provider charges for a byte that it writes to its cache, and for one that it reads from there. */
const NEW = 1.25;
const REPEATED = 0.1;

interface Conversation {
  isCheck: boolean;
  rounds: number;
  billed: number;
}

/** A release sent each request as one new message, of which a cache matches nothing. */
export function conversationsOf(folder: string, number: string, isRelease: boolean): Conversation[] {
  const conversations: Conversation[] = [];
  const queues = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  for (const { name: seat } of queues) {
    const files = readdirSync(join(folder, seat)).filter((file) => new RegExp(`^${number}-\\d+\\.prompt$`).test(file));
    let last: { prompt: string; asksForMore: boolean; conversation: Conversation } | undefined;
    for (const file of files.sort().map((each) => join(folder, seat, each))) {
      const prompt = readFileSync(file, "utf8");
      const repeated = last && prompt.startsWith(last.prompt.trimEnd()) ? last.prompt.trimEnd() : "";
      let conversation = repeated || last?.asksForMore ? last?.conversation : undefined;
      if (!conversation) {
        conversation = { isCheck: seat === "check", rounds: 0, billed: 0 };
        conversations.push(conversation);
      }
      const cached = isRelease ? 0 : Buffer.byteLength(repeated);
      conversation.billed += cached * REPEATED + (Buffer.byteLength(prompt) - cached) * NEW;
      const asksForMore = readLookupRequest(readFileSync(file.replace(/prompt$/, "reply"), "utf8")) !== undefined;
      if (asksForMore) conversation.rounds++;
      last = { prompt, asksForMore, conversation };
    }
  }
  return conversations;
}

function reviewsIn(folder: string) {
  const file = join(folder, "labels.json");
  const labels: Record<string, Label | undefined> = existsSync(file) ? readJson(file) : {};
  return resultsIn<Case & { isRelease: boolean }>(folder).map(({ result, ...facts }) => ({
    ...facts,
    folder,
    verdict: result.review.verdict,
    conversations: conversationsOf(folder, facts.number, facts.isRelease),
    findings: result.review.findings.filter(stands).map((finding) => {
      const key = `${facts.number}/${finding.id}`;
      return { ...finding, key, label: labels[key] };
    }),
  }));
}

type Reviewed = ReturnType<typeof reviewsIn>[number];

/** It has no severity and no verdict, so that neither sways a label. */
function toLabel({ folder, number, commit, fix, defects, findings }: Reviewed): object {
  const claims = findings.map((finding) => {
    const { key, file, line, claim, trigger } = finding;
    return { key, file, line, claim, trigger, also: otherClaims(finding).map((other) => other.claim) };
  });
  const checkout = join(folder, `checkout-${number}`);
  return { labels: join(folder, "labels.json"), checkout, commit, fix, defects, findings: claims };
}

export function share<Item>(items: Item[], holds: (item: Item) => unknown): string {
  const count = items.filter(holds).length;
  return items.length === 0 ? "none" : `${count} of ${items.length} (${Math.round((100 * count) / items.length)}%)`;
}

function sum(conversations: Conversation[], field: "rounds" | "billed"): number {
  return conversations.reduce((total, each) => total + each[field], 0);
}

function rowsOf(reviews: Reviewed[]): Record<string, string> {
  const faulty = reviews.filter(({ fix }) => fix);
  const others = reviews.filter(({ fix }) => !fix);
  const findings = reviews.flatMap((review) => review.findings);
  const blocking = findings.filter((finding) => finding.blocking);
  const conversations = reviews.flatMap((review) => review.conversations);
  const checks = conversations.filter(({ isCheck }) => isCheck);
  const billed = sum(conversations, "billed");
  return {
    "Known regression found": share(faulty, (review) => review.findings.some(({ label }) => label?.known)),
    "Known regression blocks": share(faulty, (review) =>
      review.findings.some((each) => each.label?.known && each.blocking),
    ),
    "Blocking findings worth holding a merge for": share(blocking, ({ label }) => label?.hold),
    "Duplicates among findings": share(findings, ({ label }) => label?.duplicateOf),
    "Look-up rounds in a conversation": (sum(conversations, "rounds") / conversations.length).toFixed(2),
    "Input as billed, KB for a commit": (billed / reviews.length / 1000).toFixed(1),
    "The check's share of that": `${Math.round((100 * sum(checks, "billed")) / billed)}%`,
    "Commits with no known regression, blocked": share(others, ({ verdict }) => verdict === "fail"),
    Inconclusive: share(reviews, ({ verdict }) => verdict === "inconclusive"),
  };
}

/** Folders of a release only give the cost to compare with, so their findings need no labels. */
export function score(folders: string[]): void {
  const all = folders.flatMap(reviewsIn);
  const released = all.filter(({ isRelease }) => isRelease);
  const reviews = released.length === all.length ? all : all.filter(({ isRelease }) => !isRelease);
  const unlabelled = reviews.filter(({ findings }) => findings.some(({ label }) => !label));
  if (unlabelled.length > 0) {
    console.log(JSON.stringify(unlabelled.map(toLabel), null, 2));
    process.exit(1);
  }
  const rows = rowsOf(reviews);
  const alsoIn = (some: Reviewed[], others: Reviewed[]): Reviewed[] =>
    some.filter(({ commit }) => others.some((other) => other.commit === commit));
  const billedFor = (some: Reviewed[]): number =>
    sum(
      some.flatMap(({ conversations }) => conversations),
      "billed",
    );
  const compared = reviews === all ? [] : alsoIn(reviews, released);
  if (compared.length > 0) {
    const ratio = billedFor(compared) / billedFor(alsoIn(released, compared));
    rows["Input as billed, to the release's"] = `${ratio.toFixed(2)}, on ${compared.length} commits`;
  }
  console.table(rows);
}
