// What a folder's git remotes say of where its pull requests are.
import { UsageError } from "../platform/errors.ts";
import { type Place, type Program, runProgram } from "../repo/git.ts";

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

type Git = (...args: string[]) => Promise<string>;

/** A branch on a remote. `remote` is a name or a URL. */
interface PushTarget {
  remote: string;
  name: string;
}

const withoutHeads = (ref: string): string => ref.replace(/^refs\/heads\//, "");

export async function currentBranch(place: Place, isKnown: IsKnownHost): Promise<Branch> {
  const git: Git = (...args) => outputOf("git", args, place);
  // In full, since the short form of a branch with a tag of the same name is `heads/NAME`.
  const ref = await git("symbolic-ref", "--quiet", "HEAD");
  if (!ref) {
    throw new UsageError("Cannot tell which pull request to post to, as no branch is checked out. Pass --pr NUMBER.");
  }
  const tracks = await git("config", `branch.${withoutHeads(ref)}.merge`);
  const { remote, name } = await pushTarget(git, ref, tracks);
  const url = (await git("remote", "get-url", "--push", "--", remote)) || remote;
  return { name, tracks, pushedTo: await remoteAt(url, place, isKnown) };
}

/** Where `git push` sends the branch, unless its remote-tracking refs show that it was pushed elsewhere. */
async function pushTarget(git: Git, ref: string, tracks: string): Promise<PushTarget> {
  const field = (atom: string) => git("for-each-ref", `--format=%(${atom})`, ref);
  const name = withoutHeads(ref);
  const configured = await field("push:remotename");
  // "." is this repository, for a branch that tracks a local one.
  const remote = configured && configured !== "." ? configured : "origin";

  // Git 2.39 fills this in only from a `remote.NAME.push` refspec.
  const mapped = await field("push:remoteref");
  if (mapped) return { remote, name: withoutHeads(mapped) };
  const pullsFromThere = remote === (await field("upstream:remotename"));
  if (pullsFromThere && (await pushesToUpstream(git, await field("upstream"), tracks))) {
    return { remote, name: withoutHeads(tracks) };
  }

  // A branch that was made from upstream/main tracks that, even after `git push origin`.
  const hasBranch = async (each: string) =>
    (await git("rev-parse", "--quiet", "--verify", `refs/remotes/${each}/${name}`)) !== "";
  const isOnlyOnOrigin = pullsFromThere && !(await hasBranch(remote)) && (await hasBranch("origin"));
  const tracksItsParent = withoutHeads(tracks) !== name;
  return { remote: tracksItsParent && isOnlyOnOrigin ? "origin" : remote, name };
}

/** Tells `git push -u origin fix:ticket-12` from a branch that tracks the one that it was made from. */
async function pushesToUpstream(git: Git, upstream: string, tracks: string): Promise<boolean> {
  if (!upstream) return false;
  if (["upstream", "tracking"].includes(await git("config", "push.default"))) return true;
  const hasOwnLocalBranch = (await git("rev-parse", "--quiet", "--verify", tracks)) !== "";
  if (hasOwnLocalBranch) return false;
  return (await git("reflog", "show", "-1", "--format=%gs", upstream, "--")) === "update by push";
}
