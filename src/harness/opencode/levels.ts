// What each tool level allows, as OpenCode's own permission rules.
import { realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { ToolLevel } from "../../config/schema.ts";
import { foldersUpToRoot, isInside } from "../../platform/folders.ts";
import { SECRET_ENDINGS, SECRET_FOLDERS } from "../../secrets/secret-files.ts";
import { READ_STEPS } from "../harness.ts";
import type { PermissionRequest, Rule } from "./api.ts";

export const LOCKED_LEVELS = ["none", "read"] as const;

export type LockedLevel = (typeof LOCKED_LEVELS)[number];

/** Model calls for one question. `none` needs more than one for an answer that passes the output limit. */
export const STEPS: Record<LockedLevel, number> = { none: 4, read: READ_STEPS };

/** In OpenCode's patterns `*` also matches a slash. */
const SECRET_FILES = [
  "*.env.*",
  "*opencode/auth.json",
  ...SECRET_ENDINGS.map((ending) => `*${ending}`),
  ...SECRET_FOLDERS.flatMap((folder) => [`${folder}/*`, `*/${folder}/*`]),
];

const SECRET_PATH = new RegExp(
  `^(${SECRET_FILES.map((pattern) => pattern.replaceAll(".", "\\.").replaceAll("*", ".*")).join("|")})$`,
  "is",
);

const rule = (action: string, effect: Rule["effect"], resource = "*"): Rule => ({ action, resource, effect });

/** Tools that wait for a person. `opencode run` denies them too. */
export const DENY_INTERACTIVE_TOOLS: Rule[] = ["question", "plan_enter", "plan_exit"].map((action) =>
  rule(action, "deny"),
);

export interface ReadAccess {
  /** OpenCode asks permission for each read, and `refusalOf` decides. This needs a server. */
  asksBeforeReading: boolean;
  /** The workspace, where OpenCode was started somewhere else. */
  elsewhere?: string;
}

/** Grep is left out: on both versions it shows the lines of files that may not be read. */
export function rulesFor(level: LockedLevel, { asksBeforeReading, elsewhere }: ReadAccess): Rule[] {
  if (level === "none") return [rule("*", "deny")];
  return [
    rule("*", "deny"),
    rule("glob", asksBeforeReading ? "ask" : "allow"),
    rule("read", asksBeforeReading ? "ask" : "allow"),
    ...SECRET_FILES.map((pattern) => rule("read", "deny", pattern)),
    // `refusalOf` keeps these calls inside the workspace.
    ...(asksBeforeReading && elsewhere ? [rule("external_directory", "allow")] : []),
  ];
}

/** Short, since every request carries it. The role travels with the question. */
export function systemPrompt(level: LockedLevel, { elsewhere }: ReadAccess): string {
  const role = "You are one member of a council of advisers. Do as the message asks and answer in one reply.";
  if (level === "none") return `${role} You have no tools.`;
  const place = elsewhere ? ` The project is in ${elsewhere}, not in the working directory: pass absolute paths.` : "";
  return `${role} You may find and read the project's files where the task needs it.${place}`;
}

/** An agent in V1's shape, which V2 reads too. */
export function agentConfig(level: LockedLevel, access: ReadAccess): Record<string, unknown> {
  const permission: Record<string, Record<string, string>> = {};
  for (const { action, resource, effect } of rulesFor(level, access)) {
    permission[action] = { ...permission[action], [resource]: effect };
  }
  return { mode: "primary", hidden: true, prompt: systemPrompt(level, access), steps: STEPS[level], permission };
}

interface PermissionContext {
  tools: ToolLevel;
  autoApprove: boolean;
  /** The user's working folder. */
  workspace: string;
  /** The session's working folder. */
  folder: string;
}

/** Why a call that OpenCode asks about may not go ahead. Its own rules look at a path's name and follow any symlink. */
export function refusalOf(
  { action, paths }: Omit<PermissionRequest, "id">,
  context: PermissionContext,
): string | undefined {
  if (context.tools === "agent")
    return context.autoApprove ? undefined : "Nobody is here to approve this. Go on without it.";
  if (context.tools === "none" || (action !== "read" && action !== "glob")) return "This tool is not available.";
  const root = realPath(foldersUpToRoot(context.workspace).at(-1) ?? context.workspace);
  for (const named of paths) {
    // OpenCode 2.2 expands a tilde.
    const path = resolve(context.folder, named);
    if (named.startsWith("~") || !isInside(root, path)) return `Only files under ${root} may be opened.`;
    const real = realPath(path);
    if (SECRET_PATH.test(relative(root, real).replaceAll("\\", "/"))) return "This file may hold secrets.";
  }
  return undefined;
}

function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}
