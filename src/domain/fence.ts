import { digest } from "../platform/digest.ts";

/**
 * Marks outside text as data in a prompt. The tag carries a hash of the text itself,
 * so the text cannot hold its own closing tag, and equal input gives equal prompts.
 */
export function fence(kind: string, text: string, label?: string): string {
  const tag = `${kind}-${digest(text, 16)}`;
  const name = label === undefined ? "" : ` name=${JSON.stringify(label).replaceAll(">", "\\u003e")}`;
  return `<${tag}${name}>\n${text}\n</${tag}>`;
}
