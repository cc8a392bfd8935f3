import { expect, test } from "bun:test";
import { join } from "node:path";
import { BASELINE_FILE } from "../../src/config/load.ts";
import { openWorkspace } from "../../src/council/workspace.ts";
import { withGateAndBaseline } from "../../src/review/request.ts";
import { createSandbox } from "../support/sandbox.ts";

test("flags beat the config, and the uncommitted changes stand in for no input", async () => {
  await using box = await createSandbox({ opencode: false });
  const workspace = openWorkspace({ cwd: box.work, env: box.env, config: { review: { failOn: "low", minAgree: 3 } } });
  const overrides = { review: { failOn: undefined, minAgree: 2 } };
  expect(await withGateAndBaseline({ task: "", context: { files: [] }, overrides }, workspace)).toMatchObject({
    context: { change: { kind: "uncommitted" } },
    review: { severity: "low", minAgree: 2, accepted: [] },
  });
  for (const context of [{ piped: "" }, { files: ["a.js"] }])
    expect((await withGateAndBaseline({ task: "", context }, workspace)).context).toEqual(context);
});

test("an untrusted change cannot accept its own findings", async () => {
  await using box = await createSandbox({ opencode: false });
  const commitBaseline = (fingerprint) => {
    box.write(BASELINE_FILE, { version: 1, findings: { [fingerprint]: { file: "src/a.js" } } });
    box.git("add", ".");
    box.git("commit", "-m", "Accept");
  };
  box.git("init");
  box.write("src/a.js", "run();\n");
  commitBaseline("of-main");
  box.git("checkout", "-b", "feature");
  commitBaseline("of-the-change");

  const accepted = async (untrusted, change) => {
    const workspace = openWorkspace({ cwd: join(box.work, "src"), env: box.env, untrusted });
    return (await withGateAndBaseline({ task: "", context: { change } }, workspace)).review.accepted;
  };
  expect(await accepted(false, { kind: "base", ref: "main" })).toEqual(["of-the-change"]);
  expect(await accepted(true, { kind: "base", ref: "main" })).toEqual(["of-main"]);
  expect(await accepted(true, { kind: "commit", rev: "HEAD" })).toEqual([]);
});
