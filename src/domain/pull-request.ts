import * as v from "valibot";

/** In full. Such ids go into git's arguments and into addresses, so nothing else may pass for one. */
export const CommitIdSchema = v.pipe(v.string(), v.regex(/^[0-9a-f]{40,64}$/));

/** What a forge tells of a pull request. */
export interface PullRequestView {
  /** Its web page. */
  url: string;
  /** The path of the repository that it asks to be merged into, such as `owner/name`. */
  repository: string;
  cloneUrl: string;
  title: string;
  description: string;
  headSha: string;
  baseBranch: string;
  /** The tip of that branch, where the forge tells it. */
  baseSha?: string;
  /** Where the forge tells it. A shallow clone may be unable to work it out. */
  mergeBase?: string;
}
