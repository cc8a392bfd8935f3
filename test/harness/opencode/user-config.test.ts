import { expect, test } from "bun:test";
import { inlineLayer } from "../../../src/harness/opencode/user-config.ts";

test.each(["}", ", }", "\r\n}", " // from the shell\n}", " /* from the shell */ }"])(
  "an unquoted placeholder is read before %p",
  (rest) => {
    const [{ value }] = inlineLayer({ OPENCODE_CONFIG_CONTENT: `{ "snapshot": {env:SNAPSHOT}${rest}` });
    expect(value).toEqual({ snapshot: "{env:SNAPSHOT}" });
  },
);
