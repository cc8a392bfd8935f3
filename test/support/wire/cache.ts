// A request as a provider's cache sees it, in any of the formats.
import type { ModelRequest } from "../model-server.ts";

/** What providers charge for input, against their plain price. */
const CACHE_WRITE = 1.25;
const CACHE_READ = 0.1;

/** A cache mark moves to the newest message, and turns plain text into a list of one block. Neither is content. */
function withoutCacheMarks(key: string, value: unknown): unknown {
  if (key === "cache_control") return undefined;
  return key === "content" && typeof value === "string" ? [{ type: "text", text: value }] : value;
}

/** The tools and the system prompt, then each message. A cache matches only whole pieces from the start. */
export function piecesOf({ body }: ModelRequest): string[] {
  const head = [body.tools, body.system ?? body.instructions ?? body.systemInstruction];
  const messages = body.messages ?? body.input ?? body.contents;
  return [head, ...messages].map((piece) => JSON.stringify(piece, withoutCacheMarks));
}

/** What sends a request to the cache of the one before, in the formats that have such a field. */
export function cacheKeyOf({ body }: ModelRequest): string | undefined {
  return body.prompt_cache_key ?? body.metadata?.user_id;
}

/** The bytes of the requests, each weighed by its price. */
export function billOf(requests: ModelRequest[]): number {
  const cached = new Set<string>();
  let bill = 0;
  for (const request of requests) {
    let prefix = request.model;
    for (const piece of piecesOf(request)) {
      prefix += piece;
      bill += Buffer.byteLength(piece) * (cached.has(prefix) ? CACHE_READ : CACHE_WRITE);
      cached.add(prefix);
    }
  }
  return bill;
}
