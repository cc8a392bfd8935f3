import { expect, test } from "bun:test";
import { modelFamily } from "../../src/config/model-names.ts";

test.each([
  ["claude", "claude"],
  ["claude:opus#high", "claude"],
  ["copilot:claude-sonnet-4.5", "claude"],
  ["amazon-bedrock/us.anthropic.claude-opus-4-1-20250805-v1:0", "claude"],
  ["pi:openrouter/anthropic/claude-haiku-4.5", "claude"],
  ["codex", "gpt"],
  ["openai/o3-mini", "gpt"],
  ["groq/openai/gpt-oss-120b", "gpt"],
  ["gemini:flash", "gemini"],
  ["ollama/gemma3:27b", "gemma"],
  ["ollama/qwen2.5-coder:7b", "qwen"],
  ["codex:qwen3-coder", "qwen"],
  ["togetherai/meta-llama/Meta-Llama-3.1-70B", "llama"],
  ["groq/deepseek-r1-distill-llama-70b", "deepseek"],
  ["nvidia/llama-3.3-nemotron-super-49b", "nemotron"],
  ["mistral/devstral-medium", "mistral"],
  ["openrouter/z-ai/glm-4.6:free", "glm"],
  ["opencode/crouton-alpha-free", "crouton"],
  ["ollama/granite4:tiny", "granite"],
  ["kimi-for-coding/k2p5", "kimi"],
  ["pi:kimi-coding/k2-thinking", "kimi"],
  ["qwen:coder-model", "qwen"],
  ["amazon-bedrock/us.amazon.nova-pro-v1:0", "nova"],
  ["amazon-bedrock/amazon.nova-lite-v1:0", "nova"],
  ["amazon-bedrock/us-gov.writer.palmyra-x5-v1:0", "palmyra"],
  ["amazon-bedrock/us.deepseek.r1-v1:0", "deepseek"],
  ["amazon-bedrock/eu.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude"],
  ["ollama/phi3.5-mini", "phi"],
  ["mock/m1", "m1"],
  ["copilot", "copilot"],
  ["constructor", "constructor"],
])("%s is of the family %s", (spec, family) => {
  expect(modelFamily(spec)).toBe(family);
});
