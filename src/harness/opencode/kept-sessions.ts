// The sessions that the user asked to keep: their names, and which messages they hold.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { ConsiliumError } from "../../platform/errors.ts";
import { tryWrite, writeAtomically } from "../../platform/files.ts";
import { userFolder } from "../../platform/folders.ts";
import { parseJson, readJson } from "../../platform/outside-json.ts";
import { digest } from "../../platform/text.ts";
import { flatten, type Message } from "../conversation.ts";
import type { HarnessSettings, Reply } from "../harness.ts";
import type { Version } from "./api.ts";
import { hasAgent } from "./user-agents.ts";

const MAPPING_VERSION = 1;
const MappingSchema = v.object({ version: v.number(), id: v.optional(v.string()) });

/** Digests of the conversations that the session has replied to. On disk, so that a resumed run knows them too. */
const TurnsSchema = v.object({ version: v.literal(1), turns: v.array(v.string()) });
const MOST_TURNS = 20;

export interface KeptSession {
  /** Its id on V2, and its title. */
  name: string;
  /** The id to look for. On V1 there is none until the session has been made. */
  id?: string;
  /** Call it when the session has just been made. */
  remember(id: string): void;
  /** A conversation's prompt without the messages that the session already holds. */
  unseenPart(messages: Message[]): string;
  /** `messages` are the whole conversation, however little of it was sent. */
  noteTurn(messages: Message[], reply: Reply): void;
}

export function keptSession(given: string, agent: string, version: Version, settings: HarnessSettings): KeptSession {
  const isExpertsSession = given.startsWith("ses_") && given.endsWith(`-${agent}`) && given !== settings.config.session;
  // An expert that is none of the user's agents has "default-" before its name.
  const usesDefaultAgent = isExpertsSession && !hasAgent(agent, settings);
  const name = toSessionId(usesDefaultAgent ? `${given.slice(0, -agent.length)}default-${agent}` : given);

  // A file for each name lets runs write at the same time.
  const path = join(userFolder("state", settings.env), "opencode-sessions", digest(`${settings.cwd}\0${name}`, 32));
  const file = `${path}.json`;
  const turnsFile = `${path}.v${version}-turns.json`;
  const nameIsId = /^ses_[0-9A-Za-z]{26}$/.test(name);
  return {
    name,
    // V1 chooses its ids itself.
    id: version === 2 ? name : (readMapping(file) ?? (nameIsId ? name : undefined)),
    remember(id) {
      rmSync(turnsFile, { force: true });
      if (version === 2) return;
      const mapping = { version: MAPPING_VERSION, name, folder: settings.cwd, id };
      writeAtomically(file, `${JSON.stringify(mapping, null, 2)}\n`, { private: true });
    },
    unseenPart(messages) {
      const answered = readTurns(turnsFile);
      const isHeld = ({ role }: Message, index: number): boolean =>
        role === "assistant" && answered.includes(digestOf(messages.slice(0, index)));
      return flatten(messages.slice(messages.map(isHeld).lastIndexOf(true) + 1));
    },
    noteTurn(messages, { failure }) {
      if (failure) return;
      const turns = [...readTurns(turnsFile), digestOf(messages)].slice(-MOST_TURNS);
      // If this fails, the session gets these messages once more, which is better than to lose the answer.
      tryWrite(turnsFile, () => writeAtomically(turnsFile, JSON.stringify({ version: 1, turns }), { private: true }));
    },
  };
}

const digestOf = (messages: Message[]): string => digest(flatten(messages), 32);

function readTurns(file: string): string[] {
  const { success, output } = v.safeParse(TurnsSchema, readJson(file));
  return success ? output.turns : [];
}

/** An id starts with `ses`, and travels in headers and command lines. A digest keeps changed names apart. */
function toSessionId(name: string): string {
  const id = name.startsWith("ses_") ? name : `ses_${name}`;
  const plain = id.replace(/[^\w.-]+/g, "_").slice(0, 100);
  return plain === id ? id : `${plain}-${digest(id, 8)}`;
}

function readMapping(file: string): string | undefined {
  if (!existsSync(file)) return undefined;
  const { success, output } = v.safeParse(MappingSchema, parseJson(readFileSync(file, "utf8")));
  if (!success) throw new ConsiliumError(`${file} is damaged. Remove it to start that session afresh.`);
  if (output.version > MAPPING_VERSION) {
    throw new ConsiliumError(`${file} is from a newer Consilium. Upgrade to use it.`);
  }
  return output.id;
}
