// What a tool is, what the tools share, and how they are listed.

import type { Tool as Listing, ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { LONGEST_WAIT } from "../../config/schema.ts";
import { argument, TEXT } from "../shared/tool-request.ts";
import type { Answer } from "./answers.ts";
import type { Call } from "./collect.ts";
import type { McpSession } from "./session.ts";

export interface ToolCall extends Call {
  session: McpSession;
}

export interface Tool<Input extends v.ObjectEntries = v.ObjectEntries> {
  name: string;
  /** Tells a model when to use it. */
  description: string;
  input: Input;
  output: v.ObjectEntries;
  annotations: ToolAnnotations;
  /** Loads what it needs itself, so that listing the tools loads no engine. */
  run(args: v.InferOutput<v.ObjectSchema<Input, undefined>>, call: ToolCall): Promise<Answer>;
}

export function defineTool<Input extends v.ObjectEntries>(tool: Tool<Input>): Tool {
  // The server gives `run` what this very input parsed, which the table of tools cannot express.
  return tool as unknown as Tool;
}

export const CWD = { cwd: argument(TEXT, "The project's absolute path. By default the client's first root.") };

export const WAIT = {
  wait_ms: argument(
    v.pipe(v.number(), v.minValue(0), v.maxValue(LONGEST_WAIT)),
    "How long to wait before returning a run_id for consilium_wait; 0 waits to the end.",
  ),
};

export const FOLLOW_UP = { run_id: argument(TEXT, "Ask as a follow-up to this earlier run.") };

/** A council spends money at outside providers and stores its run, so it is not read-only, though it edits no code. */
export const ASKS_MODELS = { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: true };

export const RUN_OUTPUT = {
  run_id: v.string(),
  status: v.picklist(["running", "completed", "failed", "cancelled"]),
  success: v.boolean(),
  text: v.string(),
  experts: v.array(v.looseObject({ agent: v.string(), success: v.boolean(), text: v.optional(v.string()) })),
  warnings: v.array(v.string()),
  savedFile: v.optional(v.string()),
  artifacts: v.optional(v.object({ id: v.string(), dir: v.string() })),
  review: v.optional(v.looseObject({ verdict: v.picklist(["pass", "fail", "inconclusive"]) })),
  dispute: v.optional(v.looseObject({ ruling: v.string() })),
  decision: v.optional(v.looseObject({ verdict: v.nullable(v.string()) })),
};

/** The answer to `tools/list`. */
export function listTools(tools: Tool[]): Listing[] {
  // Most tools share their output.
  const converted = new Map<v.ObjectEntries, Listing["inputSchema"]>();
  const schemaOf = (entries: v.ObjectEntries): Listing["inputSchema"] => {
    // Some providers refuse a tool whose schema names its dialect.
    const { $schema, ...schema } = converted.get(entries) ?? toJsonSchema(v.object(entries));
    converted.set(entries, schema as Listing["inputSchema"]);
    return schema as Listing["inputSchema"];
  };
  return tools.map(({ name, description, input, output, annotations }) => ({
    name,
    description,
    inputSchema: schemaOf(input),
    outputSchema: schemaOf(output),
    annotations,
  }));
}
