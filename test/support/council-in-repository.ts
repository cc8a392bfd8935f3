import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { FOUR, type Respond, scriptedCouncil } from "./council.ts";

/** A scripted council whose folder is a git repository, with `files` committed on main and a branch checked out. */
export function councilInRepository(respond: Respond, files = {}, config = {}) {
  const council = scriptedCouncil(respond, config);
  council.env.PATH = process.env.PATH;
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], {
      cwd: council.cwd,
      env: council.env,
      stdio: "pipe",
    })
      .toString()
      .trim();
  const write = (contents: Record<string, string>) => {
    for (const [path, text] of Object.entries(contents)) {
      mkdirSync(dirname(join(council.cwd, path)), { recursive: true });
      writeFileSync(join(council.cwd, path), text);
    }
  };
  const commit = (...args: string[]) => [git("add", "--all"), git("commit", "--allow-empty", "-m", "A step", ...args)];
  git("init", "--initial-branch=main");
  write(files);
  commit();
  git("checkout", "-b", "feature");
  /** Reviews the branch, and forgets what was asked before. */
  const review = (request = {}) => {
    council.asked.length = 0;
    return council.run({
      mode: "review",
      task: "",
      models: FOUR.slice(0, 2),
      context: { change: { kind: "base", ref: "main" } },
      ...request,
    });
  };
  return Object.assign(council, { git, write, commit, review });
}
