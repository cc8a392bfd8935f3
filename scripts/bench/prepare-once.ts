// Reads, masks and splits the staged change of the working folder, and prints what that alone took.
// An argument names a JSON file with another request.
import { readFileSync } from "node:fs";
import { ASSUMED_CONTEXT_WINDOW, promptRoom } from "../../src/platform/prompt.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { gatherContext } from "../../src/repo/gather.ts";

const megabytes = (field: string): number =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync("/proc/self/status", "utf8"))?.[1]) / 1024;

const place = { cwd: process.cwd(), env: process.env };
// Loads the code that is loaded lazily, so that start-up does not flatter the ratio.
await gatherContext({ piped: `--- a\n+++ a\n@@ -0,0 +1 @@\n+${"x".repeat(40)}\n` }, place);

const [, , requestFile] = process.argv;
const request = requestFile ? await Bun.file(requestFile).json() : { change: { kind: "staged" } };

const idle = megabytes("VmRSS");
const start = performance.now();
const { parts } = fitBrief(await gatherContext(request, place), promptRoom(ASSUMED_CONTEXT_WINDOW));
const ms = performance.now() - start;
const length = parts.reduce((sum, { text }) => sum + text.length, 0);
console.log(JSON.stringify({ ms, mb: megabytes("VmHWM") - idle, length }));
