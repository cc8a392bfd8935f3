// Collects a streamed answer. Every harness turns its CLI's events into calls of this one class.

import type { Failure } from "../platform/errors.ts";
import { EMPTY_RESPONSE } from "./classify.ts";
import type { Listener, Reply } from "./harness.ts";
import { sumUsage, totalTokens, type Usage } from "./usage.ts";

/** Text before a tool call that is no longer than this, such as "Let me look", is not part of the answer. */
const LONGEST_NARRATION = 300;

/** In characters, far past any answer. A model that writes without end must not fill the memory. */
const LONGEST_ANSWER = 16 * 1024 * 1024;
export const ENDLESS: Failure = { code: "EXIT_ERROR", message: "The answer grew to over 16 MB and was stopped." };

export class Answer {
  /** Aborts when the CLI is to be stopped: the listener has cancelled, the harness closes, or the answer is endless. */
  readonly signal: AbortSignal;
  usage?: Usage;
  /** The model that answers, as the harness names it. */
  model?: string;
  /** The model stopped at its output limit. */
  truncated = false;
  /** The text since the last tool call or failed request. */
  latest = "";

  /** The texts before tool calls that are too long to be narration. */
  private readonly kept: string[] = [];
  /** The last text that was left out of the answer. It is all that some failures have to show. */
  private dropped = "";
  private streamedLength = 0;
  private readonly endless = new AbortController();

  constructor(
    private readonly listener: Listener,
    ...otherSignals: AbortSignal[]
  ) {
    this.signal = AbortSignal.any([listener.signal, this.endless.signal, ...otherSignals]);
  }

  get text(): string {
    return [...this.kept, this.latest].filter(Boolean).join("\n\n");
  }

  get isEmpty(): boolean {
    return this.text.trim() === "";
  }

  get isEndless(): boolean {
    return this.endless.signal.aborted;
  }

  write(delta: string): void {
    if (!delta || this.signal.aborted) return;
    const startsParagraph = !this.latest && this.streamedLength > 0;
    this.streamedLength += delta.length;
    if (this.streamedLength > LONGEST_ANSWER) {
      this.endless.abort();
      return;
    }
    this.latest += delta;
    this.listener.onText(startsParagraph ? `\n\n${delta}` : delta);
  }

  /** The text so far led up to a tool call. */
  endStep(): void {
    if (this.latest.length > LONGEST_NARRATION) this.kept.push(this.latest);
    this.dropLatest();
  }

  /** Leaves the latest text out, as when its request has failed and the CLI starts it again. */
  dropLatest(): void {
    this.dropped = this.latest || this.dropped;
    this.latest = "";
  }

  addUsage(more: Usage | undefined): void {
    if (isReported(more)) this.updateUsage(sumUsage([this.usage, more]));
  }

  /** Each field of `totals` replaces the one so far. */
  updateUsage(totals: Usage | undefined): void {
    if (!isReported(totals)) return;
    this.usage = { ...this.usage, ...totals };
    if (!this.signal.aborted) this.listener.onUsage(this.usage);
  }

  /** The reply of a CLI that has ended its turn. Without any text, that is the failure `ifEmpty`. */
  finish(ifEmpty: Failure = EMPTY_RESPONSE): Reply {
    if (this.isEmpty) return this.fail(ifEmpty);
    const reply = { text: this.text, usage: this.usage, model: this.model };
    return this.truncated ? { ...reply, truncated: true } : reply;
  }

  /** The reply with whatever has arrived. */
  fail(failure: Failure): Reply {
    return { text: this.text || this.dropped, failure, usage: this.usage, model: this.model };
  }
}

/** Where the provider reports nothing, every CLI reports zeros. */
function isReported(usage: Usage | undefined): boolean {
  return Boolean(totalTokens(usage) || usage?.cost);
}
