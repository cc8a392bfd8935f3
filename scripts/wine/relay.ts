// Runs a program under Wine with Windows pipes, and passes its output on. Node cannot use the pipes of Unix.
const child = Bun.spawn(process.argv.slice(2), { stdio: ["ignore", "pipe", "pipe"] });
async function relay(from: ReadableStream<Uint8Array>, to: Bun.BunFile): Promise<void> {
  for await (const chunk of from) await Bun.write(to, chunk);
}
await Promise.all([relay(child.stdout, Bun.stdout), relay(child.stderr, Bun.stderr)]);
process.exit(await child.exited);
