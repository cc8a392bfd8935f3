import type { Tool as Listing } from "@modelcontextprotocol/sdk/types.js";
import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import type { Tool } from "./tool.ts";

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
