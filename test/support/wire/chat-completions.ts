import { DEFAULT_USAGE, type Wire } from "../model-server.ts";
import { callId, chunksOf, sse, textOf } from "./sse.ts";

/** OpenAI's chat completions. */
export const chatCompletions: Wire = {
  serves: (path) => path.endsWith("/chat/completions"),

  read(body) {
    const said = (...roles: string[]) =>
      body.messages.filter(({ role }) => roles.includes(role)).map(({ content }) => textOf(content));
    return {
      model: body.model,
      system: said("system", "developer").join("\n"),
      prompt: said("user").at(-1) ?? "",
      text: body.messages.map(({ content }) => textOf(content)).join("\n"),
      tools: (body.tools ?? []).map((tool) => tool.function?.name ?? tool.custom?.name),
      toolResults: said("tool"),
    };
  },

  error: (turn) => ({ error: { message: turn.error ?? "Scripted failure", type: "error", code: turn.errorCode } }),

  stream(turn, model) {
    const head = { id: "chatcmpl-scripted", object: "chat.completion.chunk", created: 1, model };
    const chunk = (delta: object, finish_reason: string | null = null) =>
      sse({ ...head, choices: [{ index: 0, delta, finish_reason }] });
    const calls = (turn.toolCalls ?? []).map(({ name, args }, index) => ({
      index,
      id: callId(),
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    const counts = turn.usage ?? DEFAULT_USAGE;
    const usage = counts && {
      prompt_tokens: counts.input,
      completion_tokens: counts.output,
      total_tokens: counts.input + counts.output,
      prompt_tokens_details: { cached_tokens: counts.cached },
      completion_tokens_details: { reasoning_tokens: counts.reasoning },
    };
    return {
      content: [
        chunk({ role: "assistant" }),
        ...chunksOf(turn.text, turn.chunkSize).map((content) => chunk({ content })),
      ],
      ending: [
        ...(calls.length > 0 ? [chunk({ tool_calls: calls })] : []),
        chunk({}, calls.length > 0 ? "tool_calls" : turn.end === "length" ? "length" : "stop"),
        ...(usage ? [sse({ ...head, choices: [], usage })] : []),
        sse("[DONE]"),
      ],
    };
  },
};
