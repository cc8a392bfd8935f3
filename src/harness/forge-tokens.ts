// A forge's token can push code and post comments, so a member gets one only if its own provider logs in with it.

import type { Env } from "../platform/folders.ts";

const FORGES = "GH|GITHUB|COPILOT_GITHUB|GITLAB|GLAB|GL|GITEA|FORGEJO|BITBUCKET|AZURE_DEVOPS";
/** Any variable of a forge's that ends in the name of a credential, as `GH_ENTERPRISE_TOKEN` does. */
const FORGE_CREDENTIAL = new RegExp(`(^|_)(${FORGES})_(\\w+_)?(TOKEN|PAT|PASSWORD|SECRET|PRIVATE_KEY)$`, "i");
/** What a forge gives its CI jobs. GitLab's repository URL has the job's token in it. */
const JOB_CREDENTIAL = /^((CI|ACTIONS)_(\w+_)?(TOKEN|PASSWORD|JWT(_V\d)?)|CI_REPOSITORY_URL|SYSTEM_ACCESSTOKEN)$/i;

export function isForgeToken(name: string): boolean {
  return FORGE_CREDENTIAL.test(name) || JOB_CREDENTIAL.test(name);
}

/** The forge tokens of `env` whose names stand in `text`, which is a provider's settings or a command line. */
export function tokensNamedIn(text: string, env: Env): Env {
  const words = new Set(text.match(/\w+/g));
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => value && isForgeToken(name) && words.has(name)),
  );
}
