// The OpenCode plugin. V2 calls `setup` and V1 calls `server`. The engine is loaded when the tool is first used.
import { INSIDE_EXPERT } from "../../harness/harness.ts";
import { v1Hooks } from "./v1.ts";
import type { V1Input } from "./v1-host.ts";
import { setUpV2 } from "./v2.ts";
import type { V2Context } from "./v2-host.ts";

interface Plugin {
  id: string;
  setup(context: unknown): Promise<void>;
  server(input: unknown): Promise<object>;
}

// The OpenCode that carries a council loads the user's plugins too, and an expert must not find the tool there.
const isExpert = (): boolean => Boolean(process.env[INSIDE_EXPERT]);

const plugin: Plugin = {
  id: "consilium",
  async setup(context) {
    // OpenCode 1.19 calls this too, with an early form of V2's context that has no tools.
    if (!isExpert() && "tool" in (context as object)) await setUpV2(context as V2Context);
  },
  server: async (input) => (isExpert() ? {} : v1Hooks(input as V1Input)),
};

export default plugin;
