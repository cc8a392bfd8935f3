// A model that is reached through files, so that a person or an agent can answer while seeing nothing but the prompts.
//   ask FOLDER CASE [SEAT]   the custom harness: leaves the prompt from stdin in FOLDER, and prints the reply when it comes
//   next FOLDER SEAT         the model's side: takes the reply to the last prompt on stdin, and shows the next
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [action, folder = "", name = "", seat] = process.argv.slice(2);
const POLL_MS = 500;
/** So long without a prompt, and the runs have none left for this seat. */
const IDLE_MS = Number(process.env.IDLE_MS ?? 90_000);
/** A longer prompt is left in a file, since an agent's shell would cut it. */
const LONGEST_PRINTED = 28_000;

function publish(file: string, text: string): void {
  writeFileSync(`${file}.part`, text);
  renameSync(`${file}.part`, file);
}

async function ask(prompt: string): Promise<void> {
  const queue = join(folder, seat ?? /Look hardest at: (\w+)/.exec(prompt)?.[1] ?? "check");
  mkdirSync(queue, { recursive: true });
  const file = join(queue, `${name}-${Date.now()}`);
  publish(`${file}.prompt`, prompt);
  while (!existsSync(`${file}.reply`)) await Bun.sleep(POLL_MS);
  console.log(readFileSync(`${file}.reply`, "utf8"));
}

async function next(reply: string): Promise<void> {
  const queue = join(folder, name);
  mkdirSync(queue, { recursive: true });
  const marker = join(queue, "current");
  const last = existsSync(marker) ? readFileSync(marker, "utf8") : undefined;
  if (last && reply.trim()) publish(join(queue, last.replace(".prompt", ".reply")), reply);

  // One case is finished before the next is shown, since a later commit could give away an earlier one's fix.
  const wanted = last && reply.includes('"lookups"') ? `${last.split("-")[0]}-` : "";
  const isWaiting = (file: string): boolean =>
    file.startsWith(wanted) && file.endsWith(".prompt") && !existsSync(join(queue, file.replace(".prompt", ".reply")));
  for (const end = Date.now() + IDLE_MS; Date.now() < end; await Bun.sleep(POLL_MS)) {
    const [file] = readdirSync(queue).filter(isWaiting).sort();
    if (!file) continue;
    writeFileSync(marker, file);
    const prompt = readFileSync(join(queue, file), "utf8");
    const known = last && last !== file && wanted ? sharedLines(readFileSync(join(queue, last), "utf8"), prompt) : 0;
    const shown = prompt.slice(known);
    const opening = known > 0 ? "The last prompt goes on" : "A new prompt is";
    if (shown.length <= LONGEST_PRINTED) return console.log(`${opening} below.\n\n${shown}`);
    writeFileSync(join(queue, "shown.txt"), shown);
    return console.log(`${opening} in ${join(queue, "shown.txt")}`);
  }
  console.log("There are no more prompts.");
}

/** The length of the whole lines that two texts begin with. */
function sharedLines(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return b.lastIndexOf("\n", at - 1) + 1;
}

if (action === "ask" && name) await ask(await Bun.stdin.text());
else if (action === "next" && name) await next(await Bun.stdin.text());
else {
  console.error("Use: ask FOLDER CASE [SEAT] | next FOLDER SEAT");
  process.exit(2);
}
