import { expect, test } from "bun:test";
import { join } from "node:path";
import { findPullRequest } from "../../src/forge/index.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { startGitHub, TOKEN } from "../support/github-server.ts";

const OWNERS = { upstream: "acme", origin: "acme", fork: "me" };

test.each([
  ["no setting", [], "acme:feature"],
  ["remote.pushDefault", ["config remote.pushDefault fork"], "me:feature"],
  ["branch.X.remote", ["push -u fork feature"], "me:feature"],
  ["branch.X.pushRemote", ["push -u origin feature", "config branch.feature.pushRemote fork"], "me:feature"],
  ["a URL for a remote", ["config branch.feature.pushRemote git@github.com:you/shop.git"], "you:feature"],
  ["a push URL", ["config remote.origin.pushurl git@github.com:you/shop.git"], "you:feature"],
  [
    "a push refspec",
    ["config remote.pushDefault fork", "config remote.fork.push refs/heads/*:refs/heads/my/*"],
    "me:my/feature",
  ],
  ["another name on the remote", ["push -u fork feature:ticket-12"], "me:ticket-12"],
  ["a push with no setting", ["push fork feature"], "me:feature"],
  ["a tag of the same name", ["tag feature"], "acme:feature"],
  ["a local parent", ["branch -u main"], "acme:feature"],
  ["a parent that was pushed from here", ["push origin main", "branch -u origin/main"], "acme:feature"],
  ["a parent on another remote", ["push fork main", "branch -u fork/main", "push origin feature"], "acme:feature"],
])("with %s, the pull request is that of the pushed branch", async (_case, commands, head) => {
  using github = Object.assign(startGitHub(), { heads: { "acme:feature": 8, "acme:main": 9, [head]: 7 } });
  using council = councilInRepository(() => "");
  council.commit();
  const bare = join(council.root, "bare.git");
  council.git("init", "--bare", bare);
  for (const remote of Object.keys(OWNERS)) council.git("remote", "add", remote, bare);
  for (const command of commands) council.git(...command.split(" "));
  for (const [remote, owner] of Object.entries(OWNERS)) {
    council.git("remote", "set-url", remote, `git@github.com:${owner}/shop.git`);
  }
  const env = { ...council.env, GITHUB_API_URL: github.url, GITHUB_TOKEN: TOKEN };
  expect((await findPullRequest(undefined, { cwd: council.cwd, env })).number).toBe(7);
});
