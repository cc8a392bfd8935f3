import { findProjectConfig, readConfigFile, readUserConfig } from "../../../config/load.ts";
import { grantsOf, listGrants, recordTrust } from "../../../config/trust.ts";
import { UsageError } from "../../../platform/errors.ts";
import { defineCommand } from "../command.ts";
import { print } from "../output.ts";

export const command = defineCommand({
  flags: { revoke: { type: "boolean", description: "Withdraw the trust" } },
  examples: ["consilium trust", "consilium trust --revoke"],
  run({ flags, cwd, env }) {
    const path = findProjectConfig(cwd);
    if (path === undefined)
      throw new UsageError("There is no Consilium config in this folder or above it, so nothing to trust.");
    const grants = flags.revoke ? {} : grantsOf(readConfigFile(path).layer, path, readUserConfig(env)?.layer ?? {});
    recordTrust(path, grants, env);
    if (flags.revoke) print(`${path} is no longer trusted.`);
    else if (Object.keys(grants).length === 0)
      print(`${path} names no program and widens nothing, so it needs no trust.`);
    else print(`Trusted in ${path}, until one of these changes:\n${listGrants(grants)}`);
    return 0;
  },
});
