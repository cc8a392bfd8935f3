import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { name, version } from "../../package.json" with { type: "json" };
import { ROOT } from "../../scripts/tools.ts";
import { npmPath } from "../support/registry.ts";
import { standInRelease } from "../support/release.ts";
import { createSandbox } from "../support/sandbox.ts";

const { build, publish } = parse(readFileSync(join(ROOT, ".github/workflows/release.yml"), "utf8")).jobs;
const scriptOf = (job, id: string) => job.steps.find((step) => step.id === id).run;

test("the release is published with the workflow's identity, and names the repository that it ran in", async () => {
  await using box = await createSandbox({ opencode: false });
  using release = await standInRelease(box);
  let published: object | undefined;
  // Both GitHub's identity service and the registry, which trades that identity for a short-lived token.
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      switch (`${request.method} ${new URL(request.url).pathname} ${request.headers.get("authorization")}`) {
        case "GET /identity Bearer runner":
          return Response.json({ value: "workflow" });
        case `POST /-/npm/v1/oidc/token/exchange/package/${name} Bearer workflow`:
          return Response.json({ token: "short-lived" });
        case `PUT /${name} Bearer short-lived`:
          published = await request.json();
          return Response.json({});
        default:
          return Response.json({}, { status: 404 });
      }
    },
  });
  const env = {
    PATH: npmPath(box, "npm12"),
    npm_config_registry: server.url.href,
    npm_config_offline: "false",
    npm_config_update_notifier: "false",
    GITHUB_ACTIONS: "true",
    GITHUB_SERVER_URL: "https://github.example",
    GITHUB_REPOSITORY: "acme/consilium",
    ACTIONS_ID_TOKEN_REQUEST_URL: `${server.url}identity`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: "runner",
    URL: release.url,
    CHANNEL: "latest",
  };
  const run = (script: string, cwd: string) => box.run(["-ec", script], { program: "bash", cwd, env });

  expect(await run(`${scriptOf(build, "pack")} --out "${release.folder}"`, ROOT)).toMatchObject({ code: 0 });
  expect(await run(scriptOf(publish, "npm"), box.root)).toMatchObject({ code: 0 });
  const repository = { type: "git", url: "git+https://github.example/acme/consilium.git" };
  expect(published).toMatchObject({ versions: { [version]: { repository } } });
  expect(publish.permissions["id-token"]).toBe("write");
  expect(JSON.stringify(publish)).not.toContain("secrets.");
});
