import type { Config } from "../../config/schema.ts";
import { isAnswerOrChair, type RunEvent } from "../../council/engine/events.ts";
import type { Run } from "../../council/plan.ts";
import type { AgentResult } from "../../council/result.ts";
import { messageOf } from "../../platform/errors.ts";
import { describe } from "../shared/progress.ts";
import type { ConsiliumResult } from "../shared/result.ts";

/** A hook may be async: the run does not wait for it, but does not return before it has settled. */
export interface ConsiliumHooks {
  onStart?(task: string, config: Config): unknown;
  onExpertStart?(name: string, task: string): unknown;
  /** For every expert, whether it answered or not. */
  onExpertEnd?(result: AgentResult): unknown;
  onExpertError?(result: AgentResult): unknown;
  onChairStart?(task: string, experts: AgentResult[]): unknown;
  onChairEnd?(result: AgentResult): unknown;
  onChairError?(result: AgentResult): unknown;
  onEnd?(result: ConsiliumResult): unknown;
  /** The run is about to reject. */
  onError?(error: Error, context: string): unknown;
  onLog?(level: "error" | "warn" | "info" | "debug", message: string, data?: unknown): unknown;
}

type HookName = keyof ConsiliumHooks;
type ArgumentsOf<Name extends HookName> = Parameters<NonNullable<ConsiliumHooks[Name]>>;

/** Calls a run's hooks. One that throws is noted, since it must not cost the answers. */
export class HookCaller {
  readonly #hooks: ConsiliumHooks[];
  readonly #pending: Promise<void>[] = [];
  readonly #faults: string[] = [];

  /** A null counts as not given, as in every option. */
  constructor(hooks: (ConsiliumHooks | null | undefined)[]) {
    this.#hooks = hooks.flatMap((each) => each ?? []);
  }

  call<Name extends HookName>(name: Name, ...args: ArgumentsOf<Name>): void {
    for (const hooks of this.#hooks) {
      const hook = hooks[name] as ((...given: ArgumentsOf<Name>) => unknown) | undefined;
      this.guard(name, () => hook?.apply(hooks, args));
    }
  }

  /** Calls `callback` at once, and notes its failure under `name`, whether it throws or rejects. */
  guard(name: string, callback: () => unknown): void {
    const attempt = async (): Promise<void> => {
      try {
        await callback();
      } catch (error) {
        this.#faults.push(`${name} failed: ${messageOf(error)}`);
      }
    };
    this.#pending.push(attempt());
  }

  forEvent(event: RunEvent, { task, experts }: Run): void {
    if (event.type === "retry" || event.type === "fallback") this.call("onLog", "info", describe(event) ?? "", event);
    if (event.type === "run_start" || !isAnswerOrChair(event)) return;
    if (event.type === "member_start") {
      if (event.role === "expert") this.call("onExpertStart", event.agent, task);
      else this.call("onChairStart", task, experts);
    } else if (event.type === "member_end") {
      const isExpert = event.role === "expert";
      this.call(isExpert ? "onExpertEnd" : "onChairEnd", event.result);
      if (!event.result.success) this.call(isExpert ? "onExpertError" : "onChairError", event.result);
    }
  }

  /** Waits for the hooks called so far, and takes what went wrong in them. */
  async settle(): Promise<string[]> {
    await Promise.all(this.#pending.splice(0));
    return [...new Set(this.#faults.splice(0))];
  }
}
