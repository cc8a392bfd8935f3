// What a tool is, and how tools are listed and called.

import type { CallToolResult, Tool as Listing, ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { messageOf } from "../../platform/errors.ts";
import { explainFault } from "../shared/faults.ts";
import { option, TEXT, type ValuesOf } from "../shared/run-options.ts";
import { parseToolArguments } from "../shared/tool-request.ts";
import type { Answer, Call } from "./answers.ts";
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
  run(args: ValuesOf<Input>, call: ToolCall): Promise<Answer>;
}

export function defineTool<Input extends v.ObjectEntries>(tool: Tool<Input>): Tool {
  // The server gives `run` what this very input parsed, which the table of tools cannot express.
  return tool as unknown as Tool;
}

export const CWD = { cwd: option(TEXT, "The project's absolute path. By default the client's first root.") };

/** The answer to `tools/list`. */
export function listTools(tools: Tool[]): Listing[] {
  return tools.map(({ name, description, input, output, annotations }) => ({
    name,
    description,
    inputSchema: jsonSchemaOf(input),
    outputSchema: jsonSchemaOf(output),
    annotations,
  }));
}

function jsonSchemaOf(entries: v.ObjectEntries): Listing["inputSchema"] {
  // Some providers refuse a tool whose schema names its dialect.
  const { $schema, ...schema } = toJsonSchema(v.object(entries));
  return schema as Listing["inputSchema"];
}

/** The answer to `tools/call`. A fault is an answer too, so that the calling model can read it. */
export async function callTool(tool: Tool, input: unknown, call: ToolCall): Promise<CallToolResult> {
  try {
    const args = parseToolArguments(tool.input, input);
    const { brief, failed, ...whole } = await tool.run(args, call);
    const { text, data } = args.detail ? whole : (brief ?? whole);
    const result: CallToolResult = { content: [{ type: "text", text }], structuredContent: { ...data } };
    return failed ? { ...result, isError: true } : result;
  } catch (error) {
    return errorResult(explainFault(error) ?? messageOf(error));
  }
}

export function errorResult(text: string): CallToolResult {
  return { content: [{ type: "text", text }], isError: true };
}
