// The manual's pages, and a project in which its commands can be run as they are written.

import { readdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { lexer, walkTokens } from "marked";
import { ROOT } from "../../scripts/tools.ts";
import { provider, serveCatalogs } from "./catalogs.ts";
import { connectClis } from "./clis.ts";
import { ruleOnAll } from "./reviews.ts";
import { BINARY, createSandbox, mockProviders } from "./sandbox.ts";
import { connectScript } from "./scripted.ts";

export const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

export function tokensOf(page: string, ...types: string[]) {
  const found = [];
  walkTokens(
    lexer(readFileSync(join(ROOT, page), "utf8")),
    (token) => void (types.includes(token.type) && found.push(token)),
  );
  return found;
}

/** The lines of a page's shell blocks that call Consilium, without their comments. */
export function commandsOf(page: string): string[] {
  return tokensOf(page, "code")
    .filter(({ lang }) => lang === "sh")
    .flatMap(({ text }) => text.replace(/\\\n\s*/g, "").split("\n"))
    .map((line) => line.replace(/\s+# .*/, ""))
    .filter((line) => /(^|[|(] ?)consilium /.test(line));
}

/** These need GitHub, a local model server or zsh, or never end. Each has tests of its own. */
const NOT_HERE = /--pr |--post|--local\b|completions zsh|^consilium watch/;

const FINDING = {
  file: "src/db.ts",
  line: 42,
  quote: "return rows[0]",
  severity: "medium",
  claim: "There may be no row.",
};
const BALLOT =
  "RECOMMENDATION\nJWT\n\nTOP RISK\nRevocation\n\nWHAT WOULD CHANGE YOUR MIND\nA breach\n\nDISQUALIFIER\nNone";
const ATTACHED = [
  "src/queue.ts",
  "src/auth/login.ts",
  "src/billing.ts",
  "src/main.ts",
  "docs/load.md",
  "docs/auth.md",
  "docs/schema.md",
  "migrations/1.sql",
  "plan.md",
  "x.py",
];

function reply({ prompt, model }) {
  if (prompt.includes("DISQUALIFIER")) return BALLOT;
  if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
  return prompt.includes('"findings"') ? JSON.stringify({ findings: [FINDING] }) : `Answer from ${model}.`;
}

/**
 * Runs a page's commands in order, in bash, and returns those that failed with what they said.
 * Scripted members do for a page that names no CLI and no model.
 */
export async function failingCommands(page: string, members: "real" | "scripted" = "real"): Promise<string[]> {
  using catalogs = serveCatalogs({ gratis: provider("GRATIS_KEY", ["ant", "bee", "cat", "dog", "eel"]) });
  await using box = await createSandbox({ opencode: members === "real" && "v2", script: reply });
  if (members === "real") connectClis(box, ["codex", "claude", "gemini", "pi"]);
  else connectScript(box, { models: ["mock:m1", "mock:m2"], chair: { model: "mock:chair" } });
  Object.assign(box.env, catalogs.env, { BROWSER: "true", PATH: dirname(BINARY) + delimiter + box.env.PATH });

  const { mock } = mockProviders(box.server.url).provider;
  const serving = (ids, cost) => ({
    ...mock,
    models: Object.fromEntries(ids.map((id) => [id, { ...mock.models.m1, cost }])),
  });
  const gratis = serving(["ant", "bee", "cat", "dog", "eel"], { input: 0, output: 0 });
  box.write("opencode.json", { provider: { gratis }, disabled_providers: ["opencode"] });
  box.write("consilium.config.json", {});
  box.write("mine.md", BALLOT);
  box.write(join(box.home, ".config/fish/completions/keep"), "");
  // The manual names this run by its id.
  const id = "20260102-030405-abcd";
  const oldRun = JSON.parse(readFileSync(join(ROOT, "test/council/fixtures/version-1/run.json"), "utf8"));
  box.write(`.consilium/runs/${id}/run.json`, { ...oldRun, id });
  for (const path of ATTACHED) box.write(path, "text\n");
  box.git("init");
  for (const commit of [1, 2, 3, 4]) {
    if (commit === 4) box.git("checkout", "-b", "feature");
    box.write("src/db.ts", `${"// line\n".repeat(41)}return rows[0] + ${commit};\n`);
    box.git("add", ".");
    // One fix that names its cause gives `eval` a case.
    const fixes = commit === 3 ? `\n\nFixes: ${box.git("rev-parse", "HEAD")}` : "";
    box.git("commit", "-m", `Commit ${commit}${fixes}`);
  }
  box.write("src/db.ts", `${"// line\n".repeat(41)}return rows[0];\n`);
  box.git("add", ".");

  const failures = [];
  for (const line of commandsOf(page).filter((each) => !NOT_HERE.test(each))) {
    const scripted = line
      .replace(" F77b0e2", "")
      .replace("F3fa9c1", "$(consilium findings --all | grep -oE 'F[0-9a-f]{6}' | head -1)")
      .replace(/\bpi:\S+/g, "pi:mock/p1")
      .replace(/\b(?:openai|opencode|openrouter|anthropic|groq)\/[^\s,]+/g, "mock/m2");
    const { code, stderr } = await box.run(["-o", "pipefail", "-c", scripted], { program: "bash" });
    if (code !== 0) failures.push(`${line}\nexited ${code}: ${stderr}`);
  }
  return failures;
}
