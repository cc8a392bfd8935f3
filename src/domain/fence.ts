import { createHash } from "node:crypto";

/**
 * Marks outside text as data in a prompt. The tag carries a hash of the text itself,
 * so the text cannot hold its own closing tag, and equal input gives equal prompts.
 */
export function fence(kind: string, text: string, label?: string): string {
  const tag = `${kind}-${createHash("sha256").update(text).digest("hex").slice(0, 16)}`;
  const name = label === undefined ? "" : ` name=${JSON.stringify(label).replaceAll(">", "\\u003e")}`;
  return `<${tag}${name}>\n${text}\n</${tag}>`;
}
