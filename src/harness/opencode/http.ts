// Calls to our own server. Not `fetch`: that obeys HTTP_PROXY even for loopback, and gives up after five minutes.

import { Agent, type AgentOptions, type IncomingMessage, request } from "node:http";
import { createParser } from "eventsource-parser";
import { parseJson } from "../../platform/outside-json.ts";
import { type Call, StatusError } from "./wire.ts";

export interface Client {
  call: Call;
  /** Resolves once the server has sent its first event, after which none is missed. */
  listen(path: string, onEvent: (event: unknown) => void, onEnd: () => void): Promise<void>;
  close(): void;
}

export function connect(url: string, password: string): Client {
  const agent = new Agent({ proxyEnv: {} } as AgentOptions);
  const headers = { authorization: `Basic ${btoa(`opencode:${password}`)}`, "content-type": "application/json" };

  async function send(method: string, path: string, body?: object): Promise<IncomingMessage> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url + path, { method, headers, agent }, resolve)
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
    const status = response.setEncoding("utf8").statusCode ?? 0;
    if (status >= 300) throw new StatusError(status, parseJson(await textOf(response)));
    return response;
  }

  return {
    call: async (method, path, body) => parseJson(await textOf(await send(method, path, body))),
    async listen(path, onEvent, onEnd) {
      const response = await send("GET", path);
      // A version without this path may serve its web page there.
      if (!response.headers["content-type"]?.includes("text/event-stream")) {
        response.destroy();
        throw new StatusError(404, { message: `${path} is not an event stream.` });
      }
      await new Promise<void>((resolve, reject) => {
        const parser = createParser({
          onEvent({ data }) {
            resolve();
            onEvent(parseJson(data));
          },
        });
        const end = (): void => {
          reject(new Error("OpenCode's server closed its event stream before the first event."));
          onEnd();
        };
        response.on("data", parser.feed).on("error", end).on("close", end);
      });
    },
    close: () => agent.destroy(),
  };
}

async function textOf(response: IncomingMessage): Promise<string> {
  let text = "";
  for await (const chunk of response) text += chunk;
  return text;
}
