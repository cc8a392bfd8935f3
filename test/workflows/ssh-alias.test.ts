import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { findRepository } from "../../src/forge/github/repository.ts";
import { requireProgram } from "../support/programs.ts";
import { createSandbox } from "../support/sandbox.ts";

const SSH_CONFIG = `
Host work-alias github.com-work Work w
  HostName github.com
Host firewalled github.com
  HostName ssh.github.com
  Port 443
Host office
  HostName git.example
Host gated.example
  HostName gateway.example
`;

test.each([
  ["git@work-alias:acme/shop", "github.com"],
  ["work-alias:acme/shop.git", "github.com"],
  ["ssh://git@github.com-work:22/acme/shop.git", "github.com"],
  ["git@Work:acme/shop", "github.com"],
  ["git@w:acme/shop", "github.com"],
  ["git@firewalled:acme/shop", "github.com"],
  ["git@github.com:acme/shop", "github.com"],
  ["git@office:acme/shop", "git.example"],
  ["git@unlisted.example:acme/shop", "unlisted.example"],
  ["https://work-alias/acme/shop", "work-alias"],
  ["git@gated.example:acme/shop", "gated.example"],
  ["git@-V:acme/shop", "-v"],
])("the remote %s is on %s", async (url, host) => {
  await using box = await createSandbox({ opencode: false });
  // ssh takes its home folder from the user database, not from HOME.
  const config = box.write("ssh-config", SSH_CONFIG);
  const ssh = box.write("bin/ssh", `#!/bin/sh\nexec "${requireProgram("ssh")}" -F "${config}" "$@"\n`);
  chmodSync(ssh, 0o755);
  box.git("init", "-q");
  box.git("remote", "add", "origin", url);
  const login = { GH_HOST: "gated.example", GH_TOKEN: "token" };
  const env = { ...box.env, ...login, PATH: dirname(ssh) + delimiter + box.env.PATH };
  expect(await findRepository({ cwd: box.work, env })).toEqual({ host, owner: "acme", name: "shop" });
});
