// Runs the process's command line, and turns its outcome into an exit code.

import { messageOf, UsageError } from "../../platform/errors.ts";
import { explainFault } from "../shared/faults.ts";
import { dispatch } from "./dispatch.ts";
import { flush, log } from "./output.ts";

const code = await dispatch(process.argv.slice(2)).catch(explain);
await flush();
// An open stdin, which nobody asked for, must not keep the process alive.
process.exit(code || process.exitCode);

function explain(error: unknown): number {
  const known = explainFault(error);
  if (known !== undefined) log.fail(known);
  else if (process.env.CONSILIUM_DEBUG && error instanceof Error) log.fail(error.stack ?? error.message);
  else log.fail(`${messageOf(error)}\nThis was not expected. CONSILIUM_DEBUG=1 shows where it happened.`);
  return error instanceof UsageError ? 2 : 1;
}
