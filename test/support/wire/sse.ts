export function sse(data: object | string, event?: string) {
  return `${event ? `event: ${event}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;
}

/** Text in the pieces that a provider would stream. */
export function chunksOf(text = "", size?: number) {
  if (size)
    return Array.from({ length: Math.ceil(text.length / size) }, (_, at) => text.slice(at * size, (at + 1) * size));
  return text.match(/.{1,40}/gsu) ?? [];
}

/** A message's content, which every format gives as a string or as a list of parts. */
export function textOf(content): string {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");
}

/** An event that names its type twice, as the Responses and Messages formats do. */
export function typedEvent(type: string, fields: object) {
  return sse({ type, ...fields }, type);
}

export function callId() {
  return `call_${crypto.randomUUID().slice(0, 8)}`;
}
