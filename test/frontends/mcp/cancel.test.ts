// The command line and the MCP server stop each other's runs through the store.
import { expect, test } from "bun:test";
import { connect } from "../../support/mcp.ts";
import { createSandbox, until } from "../../support/sandbox.ts";

/** A sandbox whose only member never answers. */
async function withStallingCouncil() {
  const box = await createSandbox({ opencode: false });
  box.write(`${box.home}/.config/consilium/config.json`, {
    harnesses: { stalls: { command: ["sleep", "600"] } },
    experts: [{ name: "arch", harness: "stalls" }],
    chair: { harness: "stalls" },
  });
  return box;
}

test("the server cancels a run that a detached command holds", async () => {
  await using box = await withStallingCouncil();
  const { id } = (await box.run(["--detach", "--json", "A task"])).json;
  await using host = await connect(box, { roots: [box.work] });
  expect((await host.call("consilium_wait", { run_id: id, wait_ms: 1 })).data.status).toBe("running");

  const { isError, data } = await host.call("consilium_cancel", { run_id: id });
  expect([isError, data.status]).toEqual([undefined, "cancelled"]);
  expect((await box.run(["runs", "cancel", id, "--json"])).json).toEqual({ id, status: "cancelled", cancelled: false });
});

test("the command line cancels a run that the server holds", async () => {
  await using box = await withStallingCouncil();
  await using host = await connect(box, { roots: [box.work] });
  const { run_id: id } = (await host.call("consilium_run", { task: "A task", wait_ms: 1 })).data;
  await until(async () => (await host.call("consilium_wait", { run_id: id, wait_ms: 50 })).text.includes("working"));

  expect((await box.run(["runs", "cancel", id, "--json"])).json).toEqual({ id, status: "cancelled", cancelled: true });
  expect((await host.call("consilium_wait", { run_id: id })).data.status).toBe("cancelled");
});
