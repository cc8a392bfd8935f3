import type { Env } from "../../core/folders.ts";
import type { ConsiliumResult } from "../../core/result.ts";
import type { Run, Seat, ToolLevel } from "../../core/run.ts";

/** What code made of the answers. It is written into the run before the chair is asked. */
export type Tally = Pick<ConsiliumResult, "review" | "decision">;

export interface Conclusion extends Tally {
  /** The plan or the verdict, as Markdown. Empty when there is none; the answers then stand in for it. */
  text: string;
  success: boolean;
  warnings?: string[];
}

export interface ChairPrompt {
  prompt: string;
  /** Each cut that was needed. */
  warnings?: string[];
}

/** What is asked and how the answers are counted. A mode keeps no state: a resumed run calls it afresh. */
export interface Mode {
  /** The tool level when the user names none. */
  tools: ToolLevel;
  /** What one expert is asked: a prompt for each part of the brief, and at least one. */
  prompts(run: Run, seat: Seat): string[];
  /** A whole new prompt, if `answer` cannot be counted. It is asked once. */
  correction?(run: Run, prompt: string, answer: string, env: Env): string | undefined | Promise<string | undefined>;
  /** The same for the chair's answer. */
  chairCorrection?(run: Run, prompt: string, answer: string): string | undefined;
  tally?(run: Run, env: Env): Tally | Promise<Tally>;
  /** Fitted to `room` tokens. Nothing, where the chair has no work. Absent in a mode that has no chair. */
  chairPrompt?(run: Run, room: number): ChairPrompt | undefined;
  /** Always called: also when the chair failed or was skipped, or nobody answered. */
  conclude(run: Run): Conclusion;
}
