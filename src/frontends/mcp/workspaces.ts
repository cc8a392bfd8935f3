// Which folder a call is about.
import { existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { Run } from "../../council/plan.ts";
import type { RunRequest } from "../../council/request.ts";
import { openWorkspace, type Workspace, type WorkspaceOptions } from "../../council/workspace.ts";
import { UsageError } from "../../platform/errors.ts";
import { homeFolder, isInside } from "../../platform/folders.ts";

const SCRATCH_PREFIX = "consilium-scratch-";

/** Where no workspace was named, `membersCwd` is an empty folder, in which experts run with no tools. */
export class Workspaces {
  readonly #start: WorkspaceOptions;
  readonly #roots: () => Promise<string[]>;
  #scratch: string | undefined;

  constructor(start: WorkspaceOptions, roots: () => Promise<string[]>) {
    this.#start = start;
    this.#roots = roots;
  }

  /** Settings are read anew for each call, so an edited config needs no restart. */
  async open(cwd: string | undefined, untrusted = this.#start.untrusted): Promise<Workspace> {
    const { options, scratch } = await this.locate(cwd);
    const overrides = { mcp: { waitMs: waitFromEnv(options.env.CONSILIUM_MCP_WAIT_MS) } };
    return { ...openWorkspace({ ...options, overrides, untrusted }), membersCwd: scratch };
  }

  /** Where a stored run goes on: in its own folder, if a call could name that now. */
  async openFor({ id, plan }: Run): Promise<Workspace> {
    const { cwd, settings, pendingRequest } = plan;
    const roots = await this.#usableRoots();
    const isAllowed = roots.length === 0 || roots.some((root) => isInside(root, cwd));
    const isScratch = basename(cwd).startsWith(SCRATCH_PREFIX);
    const untrusted = settings.untrusted || this.#start.untrusted;
    if (isAllowed && isProjectFolder(cwd) && !isScratch) return this.open(cwd, untrusted);
    // A run that was never planned has yet to read its change and files, and another project's would be the wrong ones.
    const needsFolder = settings.tools !== "none" || (pendingRequest !== undefined && !isScratch);
    if (!needsFolder) return this.open(undefined, untrusted);
    throw new UsageError(
      `The experts of run ${id} read ${cwd}, which is not open here. Pass "cwd" to go on elsewhere.`,
    );
  }

  async locate(cwd: string | undefined): Promise<{ options: WorkspaceOptions; scratch?: string }> {
    const roots = await this.#usableRoots();
    const folder = cwd === undefined ? roots[0] : checkedFolder(cwd, roots);
    if (folder !== undefined) return { options: { ...this.#start, cwd: folder } };

    // The system clears old temporary folders, and a desktop host keeps its servers for weeks.
    if (!this.#scratch || !existsSync(this.#scratch)) this.#scratch = mkdtempSync(join(tmpdir(), SCRATCH_PREFIX));
    // A host that starts the server in a project means that project's settings. A desktop host starts it anywhere.
    const { cwd: started, env } = this.#start;
    const isProject = isProjectFolder(started) && resolve(started) !== resolve(homeFolder(env));
    return { options: { ...this.#start, cwd: isProject ? started : this.#scratch }, scratch: this.#scratch };
  }

  close(): void {
    if (this.#scratch) rmSync(this.#scratch, { recursive: true, force: true });
  }

  async #usableRoots(): Promise<string[]> {
    return (await this.#roots()).filter(isProjectFolder);
  }
}

/** What is left of a request when the host has named no workspace. */
export function withoutWorkspace(request: RunRequest, workspace: Workspace): RunRequest {
  const { context, overrides } = request;
  // A review that is given no diff reads the uncommitted changes.
  const readsChange = context?.change !== undefined || (request.mode === "review" && context?.piped === undefined);
  if (readsChange || context?.files?.length) throw needsWorkspace("Reading a change or files");
  if (overrides?.output?.file || overrides?.artifacts) assertLasting(workspace, "Writing files");
  return { ...request, overrides: { ...overrides, tools: "none" } };
}

/** Throws unless the call has a folder that outlasts the server. `need` says what for. */
export function assertLasting({ cwd, membersCwd }: Workspace, need: string): void {
  if (cwd === membersCwd) throw needsWorkspace(need);
}

function needsWorkspace(need: string): UsageError {
  return new UsageError(
    `${need} needs a workspace, and this host named none. Pass the project's absolute path as "cwd".`,
  );
}

function isProjectFolder(path: string): boolean {
  return resolve(path) !== dirname(resolve(path)) && existsSync(path) && statSync(path).isDirectory();
}

function checkedFolder(cwd: string, roots: string[]): string {
  const [first] = roots;
  if (first === undefined && !isAbsolute(cwd)) throw new UsageError(`"cwd" must be an absolute path, not "${cwd}".`);
  const folder = resolve(first ?? "", cwd);
  if (first !== undefined && !roots.some((root) => isInside(root, folder))) {
    throw new UsageError(`"cwd" must lie inside the client's roots (${roots.join(", ")}), and ${cwd} does not.`);
  }
  if (!isProjectFolder(folder)) {
    throw new UsageError(`"cwd" must be a project's folder, and ${cwd} is not.`);
  }
  return folder;
}

/** CONSILIUM_MCP_WAIT_MS, for hosts whose entry for a server can set variables but no file. */
function waitFromEnv(value: string | undefined): number | undefined {
  if (value === undefined || value === "") return undefined;
  if (/^\d{1,9}$/.test(value)) return Number(value);
  throw new UsageError(`CONSILIUM_MCP_WAIT_MS must be a number of milliseconds, not "${value}".`);
}
