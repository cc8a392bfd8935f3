// A conversation with one seat, and the single prompt that stands for it in a new session.

import { fence, paragraphs } from "../platform/prompt.ts";

export interface Message {
  role: "user" | "assistant";
  text: string;
}

export const fromUser = (text: string): Message => ({ role: "user", text });
export const fromModel = (text: string): Message => ({ role: "assistant", text });

/** One more message only adds to the end of the prompt. A conversation of one message is that message. */
export function flatten(messages: readonly Message[]): string {
  const texts = messages.map(({ role, text }) => (role === "user" ? text : `# You replied\n${fence("reply", text)}`));
  return paragraphs(...texts);
}
