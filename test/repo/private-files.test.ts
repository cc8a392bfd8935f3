import { expect, test } from "bun:test";
import fc from "fast-check";
import { fitBrief } from "../../src/repo/fit.ts";
import { admitTask } from "../../src/repo/gather.ts";
import { ignoredByGit } from "../../src/repo/git.ts";
import { ignoredOnDisk } from "../../src/repo/ignore-files.ts";
import { isSecretFile } from "../../src/secrets/secret-files.ts";
import { check } from "../support/property.ts";
import { createRepository, reviewedText } from "./repository.ts";
import { GITHUB_TOKEN } from "./samples.ts";

const of = (kind, more = {}) => ({ change: { kind, ...more } });
const reasons = ({ skipped }) => Object.fromEntries(skipped.map(({ file, reason }) => [file, reason]));
const each = (paths, value) => Object.fromEntries(paths.map((path) => [path, value]));

const SECRET = ["config/master.key", "prod.tfvars", ".htpasswd", "secrets/db_password.txt", ".env.local"];
const SOURCE = ["config.env.ts", "src/secrets/mask.ts", "credentials.py", "secrets/Makefile", ".env.example"];

test("a file is secret by its name, unless it is source or belongs to the build", () => {
  const secret = [
    ...SECRET,
    ".secrets/prod/token",
    "a/.aws/config",
    "Prod.ENV",
    "x.auto.tfvars.json",
    ".git/hooks/a.sh",
  ];
  const open = [...SOURCE, ".docker/Dockerfile", ".aws/deploy.sh", "secrets/package.json", ".github/secrets.yml"];
  expect([...secret, ...open].filter(isSecretFile)).toEqual(secret);
});

test("a file of secrets is withheld, named and searched, by whatever way it comes", async () => {
  await using box = await createRepository({ "CLAUDE.md": "@prod.tfvars" });
  box.writeAll({ ...each(SECRET, `PLAIN\n${GITHUB_TOKEN}\n`), ...each(SOURCE, "code\n") });
  const untracked = await box.gather(of("uncommitted"));
  box.git("add", "--all");
  const piped = box.git("diff", "--cached");
  const attached = await box.gather({ files: [...SECRET, ...SOURCE] });
  for (const gathered of [untracked, await box.gather(of("staged")), await box.gather({ piped }), attached]) {
    expect(reasons(gathered)).toEqual(each(SECRET, "a file of secrets"));
    expect(gathered.paths.sort()).toEqual([...SOURCE].sort());
    expect(JSON.stringify(gathered)).not.toContain("PLAIN");
    if (gathered.change) expect(gathered.secrets.map(({ file }) => file).sort()).toEqual([...SECRET].sort());
  }
  expect((await admitTask(piped, { cwd: box.work, env: box.env })).text).not.toContain("PLAIN");
  const brief = fitBrief(attached, 10_000);
  expect(await reviewedText(box, brief, "secrets/db_password.txt")).toBeUndefined();
  expect(await reviewedText(box, { parts: [], skipped: [] }, "config.env.ts")).toBe("code\n");
});

test("a folder's .consiliumignore holds for every way in, even if git ignores it", async () => {
  await using box = await createRepository({ ".gitignore": ".consiliumignore\n", ".consiliumignore": "*.csv\n" });
  const hidden = ["svc/plan.txt", "svc/deep/plan.txt", "svc/other.csv"];
  const shown = ["plan.txt", "svc/keep.csv"];
  box.writeAll({ "svc/.consiliumignore": "plan.txt\n!keep.csv\n", ...each(hidden, "PLAIN\n"), ...each(shown, "a\n") });
  box.git("add", "--all");
  for (const request of [of("staged"), { piped: box.git("diff", "--cached") }, { files: ["plan.txt", "svc"] }]) {
    const gathered = await box.gather(request);
    expect([gathered.paths, reasons(gathered)]).toEqual([shown, each(hidden, "matches .consiliumignore")]);
  }
  box.commit();
  box.write("plan.txt", "b\n");
  for (const brief of [fitBrief(await box.gather(of("uncommitted")), 10_000), { parts: [], skipped: [] }]) {
    expect(await reviewedText(box, brief, "svc/deep/plan.txt")).toBeUndefined();
    expect(await reviewedText(box, brief, "svc/keep.csv")).toBe("a\n");
  }
});

test("an untrusted change has the base's ignore files, and not its own", async () => {
  await using box = await createRepository({ "svc/.consiliumignore": "plan.txt\n" });
  box.git("switch", "--quiet", "--create", "topic");
  box.commit({ "svc/.consiliumignore": "evil.js\n", "svc/plan.txt": "PLAIN\n", "svc/evil.js": "evil()\n" });
  const gathered = await box.gather(of("base", { ref: "main" }), { untrusted: true });
  expect(gathered.paths).toEqual(["svc/.consiliumignore", "svc/evil.js"]);
});

test("nested ignore files match what git's do", async () => {
  await using box = await createRepository();
  const folders = ["", "a/", "a/[b]/"];
  const paths = folders.flatMap((folder) => ["x.txt", "y", "c/x.txt", "c/d/y"].map((name) => folder + name));
  const pattern = fc.constantFrom(
    "x.txt",
    "/x.txt",
    "*.txt",
    "c/",
    "/c",
    "c/x.txt",
    "**/y",
    "c/**",
    "d",
    "*",
    "# y",
    "",
  );
  const line = fc.tuple(fc.constantFrom("", "", "!"), pattern).map((pieces) => pieces.join(""));
  const files = fc.array(fc.array(line, { maxLength: 3 }), { minLength: 3, maxLength: 3 });
  box.writeAll(each(paths, ""));
  await check(
    fc.asyncProperty(files, async (lists) => {
      for (const [at, folder] of folders.entries()) {
        for (const name of [".gitignore", ".consiliumignore"]) box.write(folder + name, lists[at].join("\n"));
      }
      const byGit = await ignoredByGit({ cwd: box.work, env: box.env }, paths);
      expect(paths.filter(ignoredOnDisk(box.work))).toEqual([...byGit]);
    }),
  );
});

test("rules come from wherever Claude Code loads a project's own", async () => {
  const scoped = (paths) => `---\npaths:${paths}\n---\nRule for ${paths}`;
  await using box = await createRepository({
    ".gitignore": "mine.md\n",
    "CLAUDE.local.md": "PLAIN local",
    ".claude/CLAUDE.md": "Project @../docs/style.md @../CLAUDE.local.md",
    "docs/style.md": "Style",
    ".claude/rules/all/general.md": "General",
    ".claude/rules/mine.md": "PLAIN mine",
    ".claude/rules/code.md": scoped('\n  - "lib/**"\n  - "svc/**/*.{js,ts}"'),
    ".claude/rules/sql.md": scoped(" db/**, *.sql"),
    "svc/.claude/CLAUDE.md": "Service",
    "svc/.claude/rules/src.md": scoped(' ["src/*.ts"]'),
    "other/.claude/CLAUDE.md": "Other",
  });
  box.write("svc/src/a.ts", "a\n");
  for (const untrusted of [false, true]) {
    const gathered = await box.gather(of("uncommitted"), { untrusted });
    expect(gathered.rules.map(({ path }) => path)).toEqual([
      ".claude/CLAUDE.md",
      "svc/.claude/CLAUDE.md",
      ".claude/rules/all/general.md",
      ".claude/rules/code.md",
      "svc/.claude/rules/src.md",
      "docs/style.md",
    ]);
    expect(JSON.stringify(gathered)).not.toContain("PLAIN");
  }
});
