import { ConsiliumError, messageOf, systemCode } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { HttpTimeout, httpRequest } from "../platform/http.ts";
import { parseJson } from "../platform/outside-json.ts";
import { formatDuration } from "../platform/quantities.ts";

export interface DownloadOptions {
  env: Env;
  timeoutMs: number;
  signal?: AbortSignal;
  /** Makes it a POST. */
  body?: object;
}

/** The server is there, but gave an error or something other than JSON. */
export class BadAnswer extends ConsiliumError {
  readonly status?: number;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** Throws a ConsiliumError whose message is the cause alone, without the address, which may hold a password. */
export async function downloadJson(url: string, options: DownloadOptions): Promise<unknown> {
  const method = options.body ? "POST" : "GET";
  const { status, body } = await httpRequest(url, { ...options, method }).catch((error: unknown) => {
    options.signal?.throwIfAborted();
    if (error instanceof HttpTimeout) throw new ConsiliumError(`no answer within ${formatDuration(options.timeoutMs)}`);
    throw new ConsiliumError(`cannot connect (${systemCode(error) ?? messageOf(error)})`);
  });
  if (status >= 400) throw new BadAnswer(`HTTP ${status}`, status);
  const answer = parseJson(new TextDecoder().decode(body));
  if (answer === undefined) throw new BadAnswer("the answer is not JSON");
  return answer;
}
