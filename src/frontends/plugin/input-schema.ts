import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { RUN_ARGUMENTS } from "../shared/tool-request.ts";

/** Imported as a macro: it runs when the plugin is built, so that OpenCode starts without loading a validator. */
export function inputSchema(): { type: "object"; properties: Record<string, unknown>; required: string[] } {
  const { properties = {}, required = [] } = toJsonSchema(v.object(RUN_ARGUMENTS));
  return { type: "object", properties, required };
}
