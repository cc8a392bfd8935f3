// OpenCode on each runtime, where the ordinary suite seats a scripted command or picks one runtime.
import { test } from "bun:test";
import { expectInstanceRunsAgain, RUNTIMES } from "../frontends/library/consumer.ts";
import { expectOpencodeStopsAfterKill, prepareVictims } from "../platform/victims.ts";

const victims = prepareVictims();

test.each(Object.keys(RUNTIMES))(
  "on %s one instance runs again on OpenCode after success, failure and cancellation",
  (runtime) => expectInstanceRunsAgain(runtime, "v2"),
);

test("after kill -9, OpenCode v2 under Deno stops, and has nothing to resume", () =>
  expectOpencodeStopsAfterKill("v2", victims.Deno));
