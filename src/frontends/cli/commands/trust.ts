import { readProjectConfigs, readUserConfig } from "../../../config/load.ts";
import { grantsOfEach, listGrants, recordTrust } from "../../../config/trust.ts";
import { UsageError } from "../../../platform/errors.ts";
import { defineCommand } from "../command.ts";
import { print } from "../output.ts";

export const command = defineCommand({
  flags: { revoke: { type: "boolean", description: "Withdraw the trust" } },
  examples: ["consilium trust", "consilium trust --revoke"],
  run({ flags, cwd, env }) {
    const found = readProjectConfigs(cwd);
    if (found.length === 0)
      throw new UsageError("There is no Consilium config in this folder or above it, so nothing to trust.");
    for (const { path, grants } of grantsOfEach(found, readUserConfig(env)?.layer ?? {})) {
      recordTrust(path, flags.revoke ? {} : grants, env);
      if (flags.revoke) print(`${path} is no longer trusted.`);
      else if (Object.keys(grants).length === 0)
        print(`${path} names no program and widens nothing, so it needs no trust.`);
      else print(`Trusted in ${path}, until one of these changes:\n${listGrants(grants)}`);
    }
    return 0;
  },
});
