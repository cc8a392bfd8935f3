import { postResult as post } from "../../src/forge/post.ts";
import { documentOf } from "../../src/frontends/shared/reports.ts";

/** Posts a result with its mode's document, as the command line does. */
export function postResult(result, pull, tell) {
  return post(result, pull, tell, documentOf(result));
}
