import { expect, test } from "bun:test";
import { chmodSync, existsSync, mkdirSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { toolBin } from "../../scripts/tools.ts";
import { VERSION } from "../../src/platform/version.ts";
import { archiveName } from "../../src/wrapper/release.ts";
import { FAULTS, HOST, packageWith, standInRelease, WITHOUT_LIBSTDCXX } from "../support/release.ts";
import { createSandbox, until } from "../support/sandbox.ts";

const BINARY_RAN = `${HOST} ${VERSION}\n`;
const JAVASCRIPT_RAN = `consilium v${VERSION}\n`;
const NODE = join(toolBin("node18"), "node");

async function firstUse({ script = undefined, address = true } = {}) {
  const box = await createSandbox({ opencode: false });
  const release = await standInRelease(box, script);
  const dist = await packageWith(box, { url: address ? release.url : undefined, sha256: release.sha256 });
  const cache = join(box.home, ".cache", "consilium", "bin");
  const files = () => (existsSync(cache) ? [...new Bun.Glob("*/*").scanSync({ cwd: cache, absolute: true })] : []);
  return {
    box,
    release,
    dist,
    files,
    cached: () => files().map((path) => basename(path)),
    run: (args = ["--version"], env = {}) => box.run([join(dist, "wrapper.js"), ...args], { program: NODE, env }),
    async [Symbol.asyncDispose]() {
      release[Symbol.dispose]();
      await box[Symbol.asyncDispose]();
    },
  };
}

test("the first run downloads this machine's binary, and later runs take it from the cache", async () => {
  await using user = await firstUse();
  expect(await user.run()).toMatchObject({ code: 0, stdout: BINARY_RAN, stderr: `Downloading Consilium ${VERSION}\n` });
  expect(await user.run()).toMatchObject({ stdout: BINARY_RAN, stderr: "" });
  expect((await user.run(["mcp"], { CONSILIUM_NO_DOWNLOAD: "1" })).stdout).toBe(BINARY_RAN);
  expect(user.release.requests).toEqual([archiveName(HOST)]);
  expect(user.cached()).toEqual(["consilium"]);
});

test("Deno downloads and hands over too", async () => {
  await using user = await firstUse();
  const program = join(toolBin("deno"), "deno");
  const env = { DENO_NO_UPDATE_CHECK: "1" };
  const run = await user.box.run(["run", "-A", join(user.dist, "wrapper.js"), "--version"], { program, env });
  expect(run).toMatchObject({ code: 0, stdout: BINARY_RAN });
});

test("with no address nothing is downloaded, until CONSILIUM_DOWNLOAD_URL gives one", async () => {
  await using user = await firstUse({ address: false });
  expect(await user.run()).toMatchObject({ code: 0, stdout: JAVASCRIPT_RAN, stderr: "" });
  const mistyped = await user.run(undefined, { CONSILIUM_DOWNLOAD_URL: "127.0.0.1/releases" });
  expect(mistyped.stderr).toContain("CONSILIUM_DOWNLOAD_URL must start with https://");
  expect((await user.run(undefined, { CONSILIUM_DOWNLOAD_URL: `${user.release.url}/` })).stdout).toBe(BINARY_RAN);
});

test("a package that pins no checksum downloads nothing, and says so", async () => {
  await using user = await firstUse();
  writeFileSync(join(user.dist, "release.json"), '{"sha256":{}}');
  const run = await user.run(undefined, { CONSILIUM_DOWNLOAD_URL: user.release.url });
  expect(run).toMatchObject({ stdout: JAVASCRIPT_RAN, stderr: expect.stringContaining("pins no binary") });
  expect(user.release.requests).toEqual([]);
});

test("an MCP server and a hook never wait for a download", async () => {
  await using user = await firstUse();
  expect((await user.run(undefined, { CONSILIUM_NO_DOWNLOAD: "1" })).stdout).toBe(JAVASCRIPT_RAN);
  user.box.git("init");
  expect(await user.run(["hooks", "install"], { CONSILIUM_NO_DOWNLOAD: "1" })).toMatchObject({ code: 0 });
  expect(user.box.read(".git/hooks/pre-commit")).toContain(`${join(user.dist, "wrapper.js")} hooks run`);
  expect(await user.box.run(["commit", "--allow-empty", "-m", "Empty"], { program: "git" })).toMatchObject({ code: 0 });

  for (const [script, ...args] of [["wrapper.js", "mcp"], ["wrapper-mcp.js"]]) {
    const client = new Client({ name: "test", version: "1" });
    const server = { command: NODE, args: [join(user.dist, script), ...args], cwd: user.box.work, env: user.box.env };
    await client.connect(new StdioClientTransport(server));
    expect((await client.listTools()).tools.map((tool) => tool.name)).toContain("consilium_run");
    await client.close();
  }
  expect(user.release.requests).toEqual([]);
});

test.each([
  ["cut", "Cannot download"],
  ["missing", "the server answered 404"],
  ["altered", "Wrong checksum"],
])("a download that is %s is reported, never run, and tried again only an hour later", async (fault, message) => {
  await using user = await firstUse({ script: `touch "$HOME/ran"; echo "$target ${VERSION}"` });
  user.release.archives = FAULTS[fault];
  expect(await user.run()).toMatchObject({ code: 0, stdout: JAVASCRIPT_RAN, stderr: expect.stringContaining(message) });
  expect(existsSync(join(user.box.home, "ran"))).toBe(false);
  expect(user.cached()).toEqual(["failed"]);

  user.release.archives = user.release.whole;
  expect(await user.run()).toMatchObject({ stdout: JAVASCRIPT_RAN, stderr: "" });
  const earlier = new Date(Date.now() - 61 * 60 * 1000);
  utimesSync(user.files()[0], earlier, earlier);
  expect((await user.run()).stdout).toBe(BINARY_RAN);
});

test("with no answer at all it runs the JavaScript, and another address is tried at once", async () => {
  await using user = await firstUse();
  user.release.archives = (response) => response.socket.destroy();
  const offline = await user.run();
  expect(offline).toMatchObject({ code: 0, stdout: JAVASCRIPT_RAN, stderr: expect.stringContaining("side closed") });
  using mirror = await standInRelease(user.box);
  expect((await user.run(undefined, { CONSILIUM_DOWNLOAD_URL: mirror.url })).stdout).toBe(BINARY_RAN);
});

test.each([
  ["lacks libstdc++", WITHOUT_LIBSTDCXX, "apk add libstdc++"],
  ["meets an instruction that the CPU lacks", "ulimit -c 0; kill -ILL $$", "(SIGILL)"],
  ["is of another version", "echo consilium v1.4.1", "(consilium v1.4.1)"],
])("a binary that %s is not kept", async (_, script, message) => {
  await using user = await firstUse({ script });
  expect(await user.run()).toMatchObject({ code: 0, stdout: JAVASCRIPT_RAN, stderr: expect.stringContaining(message) });
  expect(user.cached()).toEqual(["failed"]);
});

test("two first runs at once both run the binary, and leave one copy", async () => {
  await using user = await firstUse();
  const waiting = [];
  user.release.archives = (...request) => waiting.push(request);
  const runs = Promise.all([user.run(), user.run()]);
  await until(() => waiting.length === 2);
  for (const request of waiting) user.release.whole(...request);
  expect((await runs).map((run) => run.stdout)).toEqual([BINARY_RAN, BINARY_RAN]);
  expect(user.cached()).toEqual(["consilium"]);
});

test("Ctrl+C during the download leaves nothing, and the next run starts over", async () => {
  await using user = await firstUse();
  user.release.archives = (response, file) => response.write(file.subarray(0, 10));
  const { child, done } = user.box.start([join(user.dist, "wrapper.js"), "--version"], { program: NODE });
  await until(() => user.release.requests.length === 1);
  child.kill("SIGINT");
  expect((await done).stdout).toBe("");
  expect(user.cached()).toEqual([]);
  user.release.archives = user.release.whole;
  expect((await user.run()).stdout).toBe(BINARY_RAN);
});

test("with a read-only cache it runs the JavaScript without downloading", async () => {
  await using user = await firstUse();
  const cache = join(user.box.home, ".cache");
  mkdirSync(cache, { mode: 0o555 });
  chmodSync(user.box.root, 0o755);
  // Root may write anywhere, so under root the wrapper runs as nobody.
  const asUser = user.box.write("as-user.cjs", "if (process.getuid() === 0) process.setuid(65534);");
  const run = await user.run(undefined, { NODE_OPTIONS: `--require "${asUser}"` });
  expect(run).toMatchObject({ code: 0, stdout: JAVASCRIPT_RAN });
  expect(run.stderr).toContain("(EACCES). Set XDG_CACHE_HOME");
  expect([...user.release.requests, ...readdirSync(cache)]).toEqual([]);
});

test("a cached binary that no longer starts gives way to the JavaScript", async () => {
  await using user = await firstUse();
  await user.run();
  chmodSync(user.files()[0], 0o644);
  expect(await user.run()).toMatchObject({ stdout: JAVASCRIPT_RAN, stderr: expect.stringContaining("Delete it") });
});
