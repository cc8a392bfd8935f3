// What Consilium knows about an agent beyond the Agent Client Protocol: how to start it without tools, and where it
// records what the protocol leaves out.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Failure } from "../../platform/errors.ts";
import { readOrEmpty } from "../../platform/files.ts";
import type { Env } from "../../platform/folders.ts";
import { parseJson } from "../../platform/outside-json.ts";
import type { Exit } from "../../platform/process.ts";
import type { ProviderError } from "../classify.ts";
import type { CliInfo } from "../clis/adapter.ts";
import type { FlatQuestion } from "../harness.ts";
import type { Usage } from "../usage.ts";

/** A built-in agent. The tests prove that it can neither write, run a command nor read below the `agent` level. */
export interface AcpAgent extends CliInfo {
  /** `temp` is an empty folder that is removed with the session. */
  launch(question: FlatQuestion, env: Env, temp: string): Launch;
}

export interface Launch {
  args: string[];
  /** By default the workspace. */
  cwd?: string;
  env?: Env;
  /** The session modes to ask for. The first that the agent offers is set. */
  modes?: string[];
  /** The agent would save a session's model and variant as the user's defaults, so they are set at launch instead. */
  presetsOptions?: boolean;
  transcript?: TranscriptSource;
}

export interface AgentCommand extends Launch {
  name: string;
  program: string;
  /** Set for a built-in agent, which is started without tools below the `agent` level. */
  proven?: CliInfo;
  explainExit(exit: Exit): Failure;
}

export interface TranscriptSource {
  /** A file of JSON lines. Undefined until the agent has created it. */
  find(sessionId: string): string | undefined;
  read(records: unknown[]): Transcript;
}

/** What the agent's own record of one turn says so far. */
export interface Transcript {
  /** It holds the end of the turn. */
  ended: boolean;
  /** The answer, without any draft or status message that was streamed before it. */
  text?: string;
  usage?: Usage;
  truncated?: boolean;
  error?: ProviderError;
}

/** Both agents keep a folder for each workspace, under a name that they make up. */
export function findInSubfolders(folder: string, ...path: string[]): string | undefined {
  try {
    return readdirSync(folder)
      .map((name) => join(folder, name, ...path))
      .find((file) => existsSync(file));
  } catch {
    return undefined;
  }
}

/** Leaves out a line that is still being written. */
export function readRecords(path: string): unknown[] {
  return readOrEmpty(path)
    .split("\n")
    .map(parseJson)
    .filter((record) => record !== undefined);
}
