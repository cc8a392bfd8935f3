import * as v from "valibot";
import { CWD, defineTool } from "../tool.ts";

export const doctor = defineTool({
  name: "consilium_doctor",
  description:
    "Find out why the council does not work: checks the CLIs, logins and config, each finding with its fix. Calls no model.",
  input: CWD,
  output: {
    checks: v.array(v.looseObject({ id: v.string(), status: v.picklist(["ok", "warn", "fail"]), message: v.string() })),
  },
  annotations: { title: "Check the set-up", readOnlyHint: true, openWorldHint: false },
  async run({ cwd }, { session, signal }) {
    const { diagnose, openForDoctor } = await import("../../../setup/doctor/diagnose.ts");
    const { renderDoctor } = await import("../../../setup/doctor/text.ts");
    const { options, scratch } = await session.workspaces.locate(cwd);
    const { workspace, configError } = openForDoctor(options);
    const checks = await session.service.withHarnesses({ ...workspace, membersCwd: scratch }, (harnesses) =>
      diagnose({ workspace, harnesses, signal }, { configError }),
    );
    return { text: renderDoctor(checks), data: { checks } };
  },
});
