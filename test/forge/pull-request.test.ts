import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { apiUrlOf, findRepository, findToken, parseRemote } from "../../src/forge/github/repository.ts";
import { findPullRequest } from "../../src/forge/index.ts";
import { UsageError } from "../../src/platform/errors.ts";
import { startGitHub, TOKEN } from "../support/github-server.ts";
import { check } from "../support/property.ts";
import { createSandbox } from "../support/sandbox.ts";

test.each([
  ["https://github.com/acme/shop.git", "github.com"],
  ["https://user:secret@GitHub.com/acme/shop/", "github.com"],
  ["git@github.com:acme/shop.git", "github.com"],
  ["ssh://git@ssh.github.com:443/acme/shop.git", "github.com"],
  ["ssh://git@git.example:2222/acme/shop", "git.example"],
  ["https://git.example:8443/acme/shop", "git.example:8443"],
  ["git@w:acme/shop", "w"],
  ["/srv/acme/shop.git", undefined],
  ["C:/acme/shop", undefined],
  ["https://github.com/acme/..", undefined],
])("reads the remote %s", (url, host) => {
  expect(parseRemote(url)).toEqual(host && { host, owner: "acme", name: "shop" });
});

test("no remote gives a name that could leave its place in a request", () => {
  const piece = fc.oneof(fc.string({ maxLength: 4 }), fc.constantFrom("acme", "..", "a.b", "a?b", "a#b"));
  check(
    fc.property(fc.constantFrom("https://h.example/", "git@h.example:"), piece, piece, (start, owner, name) => {
      const found = parseRemote(`${start}${owner}/${name}`);
      const path = found ? `/repos/${found.owner}/${found.name}/pulls` : "/";
      expect(new URL(path, "https://h.example").pathname).toBe(path);
    }),
  );
});

test("the API's address follows the host", async () => {
  const urlFor = async (env) => apiUrlOf(await findRepository({ cwd: "/", env }), env);
  const actions = {
    GITHUB_REPOSITORY: "a/b",
    GITHUB_SERVER_URL: "https://git.example",
    GITHUB_API_URL: "https://api.git.example/",
  };
  expect(await urlFor({ GH_REPO: "a/b" })).toBe("https://api.github.com");
  expect(await urlFor({ GH_REPO: "acme.ghe.com/a/b" })).toBe("https://api.acme.ghe.com");
  expect(await urlFor({ GH_REPO: "a/b", GH_HOST: "git.example" })).toBe("https://git.example/api/v3");
  expect(await urlFor(actions)).toBe("https://api.git.example");
  expect(await urlFor({ ...actions, GH_REPO: "github.com/a/b" })).toBe("https://api.github.com");
  await expect(urlFor({ GH_REPO: "shop" })).rejects.toThrow("GH_REPO must read OWNER/REPO");
});

test("a token goes only to the host that it is for", async () => {
  await using box = await createSandbox({ opencode: false });
  // As gh does: the environment's token for any host, else the stored login.
  const script =
    '#!/bin/sh\n[ -n "$GH_ENTERPRISE_TOKEN" ] && exec echo "$GH_ENTERPRISE_TOKEN"\n[ "$*" = "auth token --hostname=known.example" ] && echo stored\n';
  const gh = box.write("bin/gh", script);
  chmodSync(gh, 0o755);
  const tokenFor = (host, env) =>
    findToken({ host, owner: "a", name: "b" }, { cwd: box.work, env: { ...box.env, PATH: dirname(gh), ...env } });
  const tokens = { GITHUB_TOKEN: "general\n", GH_ENTERPRISE_TOKEN: "enterprise" };
  expect(await tokenFor("github.com", tokens)).toBe("general");
  expect(await tokenFor("git.example", { ...tokens, GH_HOST: "git.example" })).toBe("enterprise");
  expect(await tokenFor("git.example", { GITHUB_TOKEN: "job", GITHUB_SERVER_URL: "https://git.example" })).toBe("job");
  expect(await tokenFor("known.example", tokens)).toBe("stored");
  await expect(tokenFor("other.example", tokens)).rejects.toThrow("gh auth login --hostname other.example");
  using github = startGitHub();
  const stray = { ...box.env, ...github.env, GITHUB_TOKEN: "two\nlines" };
  await expect(findPullRequest(7, { cwd: box.work, env: stray })).rejects.toThrow(
    /^The token for GitHub holds a space/,
  );
});

test("the pull request is the one named, the workflow's, or the branch's", async () => {
  using github = startGitHub();
  await using box = await createSandbox({ opencode: false });
  const env = { ...box.env, GITHUB_API_URL: github.url, GITHUB_TOKEN: TOKEN };
  const find = (more = {}, wanted = undefined) => findPullRequest(wanted, { cwd: box.work, env: { ...env, ...more } });
  box.git("init", "-q");
  await expect(find()).rejects.toThrow("no GitHub remote");
  box.git("remote", "add", "origin", "git@git.example:acme/shop.git");
  await expect(find()).rejects.toThrow("acme/shop has no open pull request for the branch main");
  await expect(find({}, 8)).rejects.toThrow("Cannot post to acme/shop#8. GitHub answered 404");
  await expect(find({ GITHUB_TOKEN: "expired" }, 7)).rejects.toBeInstanceOf(UsageError);

  for (const event of [{ pull_request: { number: 7 } }, { issue: { number: 7, pull_request: {} } }]) {
    expect((await find({ GITHUB_EVENT_PATH: box.write("event.json", event) })).number).toBe(7);
  }
  await expect(find({ GITHUB_EVENT_PATH: box.write("event.json", { issue: { number: 7 } }) })).rejects.toThrow("--pr");
  box.git("checkout", "-qb", "feature");
  const pull = await find();
  expect(pull.number).toBe(7);
  expect(Bun.inspect(pull)).not.toContain(TOKEN);

  box.git("remote", "rename", "origin", "upstream");
  box.git("remote", "add", "origin", "git@git.example:fork/shop.git");
  box.git("config", "branch.feature.merge", "refs/pull/7/head");
  expect(await find()).toMatchObject({ repository: "acme/shop", number: 7 });
});
