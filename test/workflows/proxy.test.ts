// A company's network: HTTPS only, through a proxy that wants a password.
import { describe, expect, test } from "bun:test";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { installTools, toolBin } from "../../scripts/tools.ts";
import { logText, planText } from "../../src/council/runs/format.ts";
import { VERSION } from "../../src/platform/version.ts";
import { startGitHub } from "../support/github-server.ts";
import { packedPackage } from "../support/package.ts";
import { requireProgram } from "../support/programs.ts";
import { HOST, packageWith, standInRelease } from "../support/release.ts";
import { sampleRun } from "../support/runs.ts";
import { BINARY, createSandbox, type Sandbox } from "../support/sandbox.ts";

await installTools(["node26"]);

const NAME = "service.localhost";

/** Gives a loopback server an HTTPS address, and a proxy that counts the tunnels to it. */
async function behindProxy(box: Sandbox, address: string) {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem`;
  const subject = `-subj /CN=${NAME} -addext subjectAltName=DNS:${NAME} -addext basicConstraints=critical,CA:FALSE`;
  await box.run(`${request} ${subject}`.split(" "), { program: requireProgram("openssl") });
  const { origin, pathname } = new URL(address);
  const service = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls: { key: box.read("key.pem"), cert: box.read("cert.pem") },
    fetch: ({ url, method, headers, body }) =>
      fetch(url.replace(/^https:\/\/[^/]+/, origin), { method, headers, body, proxy: false }),
  });
  const tunnels = new Set<string>();
  const proxy = createServer().on("connect", ({ url, headers }, client) => {
    tunnels.add(`${url} ${atob(headers["proxy-authorization"]?.replace("Basic ", "") ?? "")}`);
    const upstream = connect(service.port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const socket of [client, upstream]) socket.on("error", () => {});
    client.pipe(upstream).pipe(client);
  });
  await new Promise((listening) => proxy.listen(0, "127.0.0.1", listening));
  const certificate = join(box.work, "cert.pem");
  return {
    url: `https://${NAME}:${service.port}${pathname}`,
    env: {
      HTTPS_PROXY: `http://me:p%40ss@127.0.0.1:${proxy.address().port}`,
      NO_PROXY: undefined,
      NODE_EXTRA_CA_CERTS: certificate,
      DENO_CERT: certificate,
      DENO_NO_UPDATE_CHECK: "1",
    },
    expectUsed: () => expect([...tunnels]).toEqual([`${NAME}:${service.port} me:p@ss`]),
    [Symbol.dispose]() {
      service.stop(true);
      proxy.close();
    },
  };
}

async function expectPost(program: string, args: string[]) {
  await using box = await createSandbox({ opencode: false });
  using github = startGitHub();
  using network = await behindProxy(box, github.url);
  const run = sampleRun({ cwd: box.work });
  box.write(`.consilium/runs/${run.id}/plan.json`, planText(run.plan));
  box.write(`.consilium/runs/${run.id}/replies.jsonl`, logText(run.log));
  box.write("consilium.config.json", {});
  const env = { ...github.env, ...network.env, GITHUB_API_URL: network.url, GITHUB_REF: "refs/pull/7/merge" };
  expect(await box.run([...args, "report", run.id, "--post"], { program, env })).toMatchObject({ code: 0 });
  expect(github.comments).toMatchObject([{ body: expect.stringContaining(run.text) }]);
  network.expectUsed();
}

test("the binary posts through HTTPS_PROXY", () => expectPost(BINARY, []));

describe.each([
  ["node18", "node", []],
  ["node22", "node", []],
  ["node26", "node", []],
  ["deno", "deno", ["run", "-A"]],
])("on %s", (tool, name, flags) => {
  const program = join(toolBin(tool), name);

  test("the package posts through HTTPS_PROXY", async () => {
    await expectPost(program, [...flags, join((await packedPackage()).folder, "dist", "wrapper.js")]);
  });

  test("the wrapper downloads through HTTPS_PROXY", async () => {
    await using box = await createSandbox({ opencode: false });
    using release = await standInRelease(box);
    using network = await behindProxy(box, release.url);
    const wrapper = join(await packageWith(box, { url: network.url, sha256: release.sha256 }), "wrapper.js");
    const run = await box.run([...flags, wrapper, "--version"], { program, env: network.env });
    expect(run).toMatchObject({ code: 0, stdout: `${HOST} ${VERSION}\n` });
    network.expectUsed();
  });
});
