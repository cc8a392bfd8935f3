import { expect, test } from "bun:test";
import { commandsOf, failingCommands, PAGES } from "../support/manual.ts";

test.each(PAGES.filter((page) => !page.startsWith("docs/README") && commandsOf(page).length > 0))(
  "the commands of %s run",
  async (page) => {
    expect(await failingCommands(page)).toEqual([]);
  },
);
