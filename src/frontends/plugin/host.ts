// What a council needs from the OpenCode that has loaded the plugin.
import type { Addressed, PermissionRequest, SessionApi } from "../../harness/opencode/api.ts";

/** A council that is sitting now. The plugin's hooks ask it about each tool call. */
export interface Sitter {
  seats(session: string): boolean;
  /** Why a tool call of one of its members may not go ahead. */
  refusalOf(session: string, call: Omit<PermissionRequest, "id">): string | undefined;
}

export interface Host {
  api: SessionApi;
  /** Passes on the host's events until the function that it returns is called. */
  listen(deliver: (addressed: Addressed | undefined) => void): () => void;
  directory: string;
  sitters: Set<Sitter>;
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
  news?: string;
}

export interface ToolResult {
  content: string;
  metadata: { consilium: object };
}

export function refusalAmong(
  sitters: Set<Sitter>,
  session: string,
  call: Omit<PermissionRequest, "id">,
): string | undefined {
  return [...sitters].find((sitter) => sitter.seats(session))?.refusalOf(session, call);
}
