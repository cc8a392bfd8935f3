import { renderDoctor, verdictOf } from "../../../setup/doctor/check.ts";
import { diagnose, openForDoctor } from "../../../setup/doctor/diagnose.ts";
import { defineCommand } from "../command.ts";
import { CONFIG_FLAGS } from "../flags.ts";
import { print, printJson } from "../output.ts";
import { withScope } from "../setup-scope.ts";

export const command = defineCommand({
  flags: {
    verify: { type: "boolean", description: "Also ask each of the council's models one short question" },
    json: { type: "boolean", description: "Print JSON" },
    ...CONFIG_FLAGS,
  },
  examples: ["consilium doctor", "consilium doctor --verify --json"],
  async run({ flags: { verify, json, config: configFile, untrusted }, cwd, env }) {
    const { workspace, configError } = openForDoctor({ cwd, env, configFile, untrusted });
    const checks = await withScope(workspace, (scope) => diagnose(scope, { configError, verify }));
    const verdict = verdictOf(checks);
    if (json) printJson({ verdict, checks });
    else print(renderDoctor(checks));
    return verdict === "FAIL" ? 1 : 0;
  },
});
