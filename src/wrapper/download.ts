// Downloads an archive into memory, so that no byte reaches the disk before the checksum is right.
import { createHash } from "node:crypto";
import { clearTimeout, setTimeout } from "node:timers";
import { ConsiliumError, messageOf } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { fetchFor } from "../platform/proxy.ts";
import { type ProgressBar, progressBar, type Screen } from "./progress-bar.ts";

const LIMITS = { silenceMs: 15_000, bytes: 256 * 2 ** 20 };

export async function download(
  url: string,
  sha256: string,
  env: Env,
  screen: Screen,
  limits = LIMITS,
): Promise<Uint8Array> {
  if (!/^https?:\/\//i.test(url)) {
    throw new ConsiliumError(`Cannot download ${url}: CONSILIUM_DOWNLOAD_URL must start with https:// or http://.`);
  }
  const bar = progressBar(screen);
  const archive = await receive(url, env, bar, limits)
    .catch((error: unknown) => {
      // Node's fetch says only "fetch failed" or "terminated", and keeps the reason in `cause`.
      const cause = error instanceof Error && error.cause ? messageOf(error.cause) : "";
      throw new ConsiliumError(`Cannot download ${url}: ${cause || messageOf(error)}.`);
    })
    .finally(bar.clear);

  const received = createHash("sha256").update(archive).digest("hex");
  if (received === sha256) return archive;
  throw new ConsiliumError(
    `Wrong checksum for ${url}: this package pins ${sha256}, but the download has ${received}. ` +
      "It was discarded and not run. Check the address, and any proxy or mirror on the way.",
  );
}

async function receive(url: string, env: Env, bar: ProgressBar, limits: typeof LIMITS): Promise<Uint8Array> {
  const stop = new AbortController();
  const silence = setTimeout(
    () => stop.abort(new Error(`nothing arrived for ${limits.silenceMs / 1000} s`)),
    limits.silenceMs,
  );
  try {
    const send = await fetchFor(url, env);
    const response = await send(url, { signal: stop.signal });
    if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
    const total = Number(response.headers.get("content-length"));
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body) {
      silence.refresh();
      chunks.push(chunk);
      size += chunk.length;
      if (size > limits.bytes) throw new Error("it is larger than any release");
      bar.show(size, total);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    clearTimeout(silence);
    // An unread body would keep the process alive.
    stop.abort();
  }
}
