// Asks a real OpenCode what it made of a folder's config.
import { type Sandbox, until } from "./sandbox.ts";

/** The sandbox stops the server. The getter resolves to undefined where OpenCode answers with an error. */
export async function serveOpencode(box: Sandbox, version: "v1" | "v2") {
  const env = { OPENCODE_PASSWORD: "test", OPENCODE_SERVER_PASSWORD: "test" };
  const args = ["serve", "--port", "0", ...(version === "v2" ? ["--stdio"] : [])];
  const { output } = box.start(args, { program: "opencode", stdin: null, env });
  await until(() => /http:\/\/[\d.:]+\D/.test(output.stdout));
  const root = /http:\/\/[\d.:]+/.exec(output.stdout)[0] + (version === "v2" ? "/api" : "");
  return async (path: string, folder = box.work) => {
    const headers = { authorization: `Basic ${btoa("opencode:test")}`, "x-opencode-directory": folder };
    const response = await fetch(root + path, { headers, proxy: false });
    // V1 answers with an error for a config that it rejects, and tests ask for that.
    if (!response.ok && version === "v2") throw new Error(`${path}: ${response.status} ${await response.text()}`);
    const body = response.ok ? await response.json() : undefined;
    return body?.data ?? body;
  };
}
