// An npm registry on loopback, and the real npm 10 and 12 pointed at it.
import { mkdirSync, readFileSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { toolBin } from "../../scripts/tools.ts";
import { serveFolder } from "./release.ts";
import type { Sandbox } from "./sandbox.ts";

export const NPMS = ["npm10", "npm12"] as const;

type Npm = (typeof NPMS)[number];

/** A PATH with that npm, and a Node that it supports. */
export const npmPath = (box: Sandbox, npm: Npm) =>
  [toolBin(npm), toolBin(npm === "npm10" ? "node18" : "node22"), box.env.PATH].join(delimiter);

export async function startRegistry(box: Sandbox, npm: Npm) {
  const folder = join(box.root, "registry");
  mkdirSync(folder);
  const server = await serveFolder(folder);
  const env = {
    PATH: npmPath(box, npm),
    npm_config_registry: server.url,
    npm_config_offline: "false",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };

  /** Publishes the package in that folder, and gives its tarball's address. */
  async function add(source: string) {
    const manifest = JSON.parse(readFileSync(join(source, "package.json"), "utf8"));
    const { name, version } = manifest;
    const file = `${basename(name)}-${version}.tgz`;
    await Bun.$`tar -czf ${join(folder, file)} -C ${dirname(source)} ${basename(source)}`;
    const tarball = `${server.url}/${name}/-/${file}`;
    const versions = { [version]: { ...manifest, dist: { tarball } } };
    box.write(join(folder, name.replace("/", "%2f")), { name, "dist-tags": { latest: version }, versions });
    return tarball;
  }

  /** A CLI that, like OpenCode and Claude Code, starts only once its install script has run. */
  function addCli(name: string, version: string, command: string, postinstall = "touch ready") {
    const source = join(box.root, "sources", command);
    box.write(join(source, "package.json"), { name, version, bin: { [command]: "cli.js" }, scripts: { postinstall } });
    box.write(join(source, "cli.js"), '#!/usr/bin/env node\nrequire("./ready");\nconsole.log("started");\n');
    return add(source);
  }

  return Object.assign(server, { env, add, addCli });
}
