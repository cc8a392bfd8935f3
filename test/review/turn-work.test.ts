// What a turn wrote, after random git commands, against a model that remembers who wrote each line.
import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { takeCheckpoint } from "../../src/repo/checkpoint.ts";
import { repositoryAt } from "../../src/repo/git.ts";
import { ownWorkSince } from "../../src/repo/own-work.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { check } from "../support/property.ts";

/** Each author writes below a line of their own, so that one file can hold the work of all without a conflict. */
const SHARED = ["agent", "user", "other"].map((author) => `# ${author}\n1\n2\n3\n4\n`).join("");
const WRITTEN = /\b(?:agent|user|other)-\d+/g;

const COMMANDS = [
  "add --all; commit -m Step",
  "commit -am Step",
  "commit -a --amend -m Amended",
  "pull --rebase --autostash . upstream",
  "pull --no-rebase --no-edit . upstream",
  "merge --no-commit --no-ff upstream",
  "merge --squash upstream",
  "cherry-pick upstream",
  "reset --soft HEAD~1",
  "reset HEAD~1",
  "reset --hard HEAD~1",
  "stash",
  "stash --include-untracked",
  "stash pop",
  "checkout -B side",
  "checkout main",
  "checkout feature",
  "checkout --detach",
  "push . HEAD:upstream",
];

const step = fc.oneof(
  { weight: 2, arbitrary: fc.constantFrom("edit", "create", "edit and commit", "other commits") },
  { weight: 3, arbitrary: fc.constantFrom(...COMMANDS) },
);

function project() {
  const box = councilInRepository(undefined, { "shared.txt": SHARED });
  let count = 0;
  const addLine = (text: string, author: string) => text.replace(`# ${author}\n`, `$&${author}-${++count}\n`);
  const read = (path: string) => readFileSync(join(box.cwd, path), "utf8");
  const edit = (author: string) => box.write({ "shared.txt": addLine(read("shared.txt"), author) });
  const create = (author: string) => box.write({ [`new${++count}.txt`]: `${author}-${count}\n` });
  /** A command that git refuses is part of the experiment. */
  const attempt = (command: string): string => {
    try {
      return box.git(...command.split(" "));
    } catch {
      return "";
    }
  };
  /** In a worktree of their own, as another person or agent would. */
  const otherCommits = () => {
    const [path, inWorktree] = [".git/other/shared.txt", ["-C", ".git/other"]];
    box.git(...inWorktree, "checkout", "--detach", "upstream");
    box.write({ [path]: addLine(read(path), "other") });
    box.git(...inWorktree, "commit", "-am", `Theirs ${count}`);
    box.git(...inWorktree, "branch", "--force", "upstream");
  };
  box.git("branch", "upstream");
  box.git("worktree", "add", "--detach", ".git/other");

  function act(action: string, author: string): void {
    if (action === "other commits") otherCommits();
    else if (action === "create") create(author);
    else if (action.startsWith("edit")) edit(author);
    else for (const command of action.split("; ")) attempt(command);
    if (action === "edit and commit") attempt("commit -am Step");
  }
  const onDisk = () => readdirSync(box.cwd).filter((name) => name.endsWith(".txt"));

  /** The agent's lines that the working tree, a branch or a stash still holds. */
  function survivors(): string[] {
    const stashes = attempt("stash list --format=%H_%P").split(/[\s_]/);
    const branches = attempt("for-each-ref --format=%(objectname) refs/heads").split("\n");
    const stored = attempt(`grep -h agent- ${[...branches, ...stashes].filter(Boolean).join(" ")}`);
    return linesIn([stored, ...onDisk().map(read)].join("\n")).filter((line) => line.startsWith("agent"));
  }

  /** The lines that a review of `work` would show as added, and as removed. */
  function shown({ before, after, files }) {
    const paths = [...files.keys()];
    const stored = (tree: string) => attempt(`grep -h -e - ${tree} -- ${paths.join(" ")}`);
    const now = after
      ? stored(after)
      : onDisk()
          .filter((path) => files.has(path))
          .map(read)
          .join("\n");
    const old = linesIn(stored(before));
    const current = linesIn(now);
    return {
      added: current.filter((line) => !old.includes(line)),
      removed: old.filter((line) => !current.includes(line)),
    };
  }
  return Object.assign(box, { act, survivors, shown });
}

const linesIn = (text: string): string[] => [...new Set(text.match(WRITTEN))].sort();

async function expectOwnWorkAlone(beforeTurn: string[], inTurn: string[]): Promise<void> {
  using box = project();
  const repository = repositoryAt(box);
  for (const action of beforeTurn) box.act(action, "user");
  const checkpoint = await takeCheckpoint(repository);
  for (const action of ["edit", ...inTurn]) box.act(action, "agent");
  const shown = (await ownWorkSince(checkpoint, repository)).map(box.shown);
  expect(linesIn(shown.flatMap(({ added }) => added).join("\n"))).toEqual(box.survivors());
  // Only a hard reset destroys anybody's lines.
  if (!inTurn.includes("reset --hard HEAD~1")) expect(shown.flatMap(({ removed }) => removed)).toEqual([]);
}

test("every line that the turn wrote and git still holds is reviewed, and no line of anybody else", () => {
  const beforeTurn = fc.subarray(["edit and commit", "other commits", "create", "edit", "stash"]);
  const inTurn = fc.array(step, { minLength: 3, maxLength: 9 });
  return check(fc.asyncProperty(beforeTurn, inTurn, expectOwnWorkAlone), Number(process.env.FC_RUNS ?? 8));
});

test.each([
  [
    "a merge into a file that the user had edited",
    ["edit and commit", "other commits", "edit"],
    ["commit -am Step", "pull --no-rebase --no-edit . upstream", "edit", "edit"],
  ],
  [
    "a cherry-pick of the turn's own commit",
    [],
    ["commit -am Step", "push . HEAD:upstream", "reset --hard HEAD~1", "cherry-pick upstream"],
  ],
  [
    "a squashed merge of a branch that then moves on",
    [],
    ["other commits", "edit and commit", "merge --squash upstream", "other commits", "other commits"],
  ],
  ["an amended first commit", ["edit and commit"], ["stash", "reset HEAD~1", "commit -a --amend -m Amended"]],
])("the turn's lines alone are reviewed after %s", (_, beforeTurn, inTurn) => expectOwnWorkAlone(beforeTurn, inTurn));
