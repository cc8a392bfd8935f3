// A custom harness that starts in a few milliseconds: `scripted-command.ts SERVER MODEL` puts the prompt on its stdin to
// the model server, and prints the answer as it streams.
const [server, model] = process.argv.slice(2);
const body = JSON.stringify({ model, prompt: await Bun.stdin.text(), cwd: process.cwd() });
const response = await fetch(`${server}/command`, { method: "POST", body });

if (!response.ok) {
  const { message } = await response.json();
  const wait = response.headers.get("retry-after");
  console.error(`Status ${response.status}: ${message}${wait ? `. Try again in ${wait} s` : ""}`);
  process.exit(1);
}
for await (const chunk of response.body) await Bun.write(Bun.stdout, chunk);
