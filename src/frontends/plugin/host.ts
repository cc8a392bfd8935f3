// What a council needs from the OpenCode that has loaded the plugin.

import type { PermissionRequest, RoutedEvent, SessionApi } from "../../harness/opencode/api.ts";
import type { LockedLevel, ReadAccess } from "../../harness/opencode/levels.ts";

/** A council that is running now. The plugin's hooks ask it about each tool call. */
export interface ActiveCouncil {
  hasMember(session: string): boolean;
  /** Why a tool call of one of its members may not go ahead. */
  refusalOf(session: string, call: Omit<PermissionRequest, "id">): string | undefined;
}

export interface Host {
  api: SessionApi;
  /** Passes on the host's events until the function that it returns is called. */
  listen(deliver: (routed: RoutedEvent | undefined) => void): () => void;
  directory: string;
  councils: Set<ActiveCouncil>;
}

/** One use of the tool. */
export interface ToolCall {
  input: unknown;
  session: string;
  signal: AbortSignal;
  /** Shows in the conversation how far the council is. */
  progress(update: Progress): Promise<unknown>;
}

export interface Progress {
  title: string;
  /** What each member is doing, by name. */
  members: Record<string, string>;
  /** One line for the user, where a member has ended or must wait. */
  notice?: string;
}

export interface ToolResult {
  content: string;
  metadata: { consilium: object };
}

export function refusalAmong(
  councils: Set<ActiveCouncil>,
  session: string,
  call: Omit<PermissionRequest, "id">,
): string | undefined {
  return [...councils].find((council) => council.hasMember(session))?.refusalOf(session, call);
}

/** A rule that asks would open a dialog in front of the user, so hooks guard the reads instead. */
export const READ_ACCESS: ReadAccess = { asksBeforeReading: false };

export const hostAgent = (level: LockedLevel): string => `consilium-${level}`;
