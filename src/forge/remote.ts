// What a folder's git remotes say of where its pull requests are.
import { UsageError } from "../platform/errors.ts";
import { wasPushedTo } from "../repo/branch.ts";
import { openRepository, type Place, type Program, runProgram } from "../repo/git.ts";

export interface Remote {
  host: string;
  /** `owner/name`. On GitLab, subgroups may stand between them. */
  path: string;
}

/** Whether a host is known to be a forge's own name, and so is no alias from the user's SSH config. */
type IsKnownHost = (host: string) => boolean | Promise<boolean>;

/** `scheme://user@host:port/`, with the scheme and the authority captured. */
const URL_START = /([a-z+]+):\/\/(?:[^/]*@)?([\w.-]+(?::\d+)?)\//;
/** scp's `user@host:`, with the host captured. A drive letter is no host. */
const SCP_START = /(?![a-z]:)(?:[^/@:]+@)?([\w.-]+):\/?/;
/** Two or more folders, captured without `.git`. */
const PATH = /([\w-][\w.-]*(?:\/[\w.-]+)*?\/[\w.-]+?)(?:\.git)?\/?/;
const REMOTE = new RegExp(`^(?:${URL_START.source}|${SCP_START.source})${PATH.source}$`, "i");
const PUBLIC_FORGE = /^git(hub|lab)\.com$|\.ghe\.com$/;

/** What a program printed, or nothing if it is missing or failed. */
export async function outputOf(program: Program, args: string[], place: Place): Promise<string> {
  const finished = await runProgram(program, args, place).catch(() => place.signal?.throwIfAborted());
  return finished?.ok ? finished.stdout.toString().trim() : "";
}

/** Reads `https://host/path.git`, `git@host:path` and `ssh://git@host:22/path`. */
export function parseRemoteUrl(url: string): Remote | undefined {
  const [, , authority, , path] = REMOTE.exec(url) ?? [];
  const host = sshHostOf(url) ?? authority;
  if (!host || !path) return undefined;
  const hasDotFolder = /\/\.+(\/|$)/.test(path);
  return hasDotFolder ? undefined : { host: webHost(host), path };
}

/** As written, since SSH tells `Work` from `work`. Without the port, which is not the API's. */
function sshHostOf(url: string): string | undefined {
  const [, scheme, authority, scpHost] = REMOTE.exec(url) ?? [];
  return /^http/i.test(scheme ?? "") ? undefined : (authority ?? scpHost)?.replace(/:\d+$/, "");
}

function webHost(host: string): string {
  return host.toLowerCase().replace(/^(ssh|altssh|www)\.(?=git(hub|lab)\.com$)/, "");
}

/** An SSH remote's host may be an alias, which only the user's SSH config can explain. */
async function remoteAt(url: string, place: Place, isKnown: IsKnownHost): Promise<Remote | undefined> {
  const remote = parseRemoteUrl(url);
  const alias = sshHostOf(url);
  if (!remote || !alias || alias.startsWith("-") || PUBLIC_FORGE.test(remote.host)) return remote;
  // With -G, ssh prints its settings for the host and does not connect.
  const settings = await outputOf("ssh", ["-G", alias], place);
  const host = webHost(/^hostname ([\w.-]+)\r?$/m.exec(settings)?.[1] ?? alias);
  // A known server's SSH address may be a tunnel or a gateway, with no API.
  return host === remote.host || (await isKnown(remote.host)) ? remote : { ...remote, host };
}

/** The remote that has the pull requests. In a fork, that is upstream. */
export async function findRemote(place: Place, isKnown: IsKnownHost): Promise<Remote | undefined> {
  const names = (await outputOf("git", ["remote"], place)).split("\n");
  const preferred = ["upstream", "origin"].filter((name) => names.includes(name));
  for (const name of new Set([...preferred, ...names])) {
    const url = await outputOf("git", ["remote", "get-url", "--", name], place);
    const remote = await remoteAt(url, place, isKnown);
    if (remote) return remote;
  }
  return undefined;
}

export interface Branch {
  /** Its name where it is pushed to. */
  name: string;
  /** The ref that it pulls from. */
  tracks: string;
  pushedTo?: Remote;
}

/** A branch on a remote. `remote` is a name or a URL. */
interface PushTarget {
  remote: string;
  name: string;
}

const withoutHeads = (ref: string): string => ref.replace(/^refs\/heads\//, "");

export async function currentBranch(place: Place, isKnown: IsKnownHost): Promise<Branch> {
  const git = (...args: string[]) => outputOf("git", args, place);
  // In full, since the short form of a branch with a tag of the same name is `heads/NAME`.
  const ref = await git("symbolic-ref", "--quiet", "HEAD");
  if (!ref) {
    throw new UsageError("Cannot tell which pull request to post to, as no branch is checked out. Pass --pr NUMBER.");
  }
  const tracks = await git("config", `branch.${withoutHeads(ref)}.merge`);
  const { remote, name } = await pushTarget(place, ref, tracks);
  const url = (await git("remote", "get-url", "--push", "--", remote)) || remote;
  return { name, tracks, pushedTo: await remoteAt(url, place, isKnown) };
}

/** Where `git push` sends the branch. Where the settings leave that open, the reflogs tell where it was pushed. */
async function pushTarget(place: Place, ref: string, tracks: string): Promise<PushTarget> {
  const repository = await openRepository(place);
  const git = (...args: string[]) => outputOf("git", args, place);
  const field = (atom: string) => git("for-each-ref", `--format=%(${atom})`, ref);
  const name = withoutHeads(ref);
  const configured = await field("push:remotename");
  // "." is this repository, for a branch that tracks a local one.
  const remote = configured && configured !== "." ? configured : "origin";

  // Git 2.39 fills this in only from a `remote.NAME.push` refspec.
  const mapped = await field("push:remoteref");
  if (mapped) return { remote, name: withoutHeads(mapped) };
  const isPushRemoteSet = configured !== (await field("upstream:remotename"));
  if (isPushRemoteSet) return { remote, name };

  // The upstream is the branch's copy, as after `git push -u origin fix:ticket-12`, or else what it was made from.
  const upstream = await field("upstream");
  if (upstream.startsWith("refs/remotes/")) {
    const pushesUpstream = ["upstream", "tracking"].includes(await git("config", "push.default"));
    const isCopy = withoutHeads(tracks) === name || pushesUpstream || (await wasPushedTo(repository, name, upstream));
    if (isCopy) return { remote, name: withoutHeads(tracks) };
  }
  const remotes = (await git("remote")).split("\n");
  for (const each of new Set([remote, ...remotes])) {
    if (await wasPushedTo(repository, name, `refs/remotes/${each}/${name}`)) return { remote: each, name };
  }
  return { remote, name };
}
