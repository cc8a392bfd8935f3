// A sandbox whose workspace is a git repository.
import { gatherContext } from "../../src/repo/gather.ts";
import { openSnapshot } from "../../src/repo/snapshot.ts";
import { createSandbox } from "../support/sandbox.ts";

export async function createRepository(files = {}, sandboxOptions = { opencode: false }) {
  const box = await createSandbox(sandboxOptions);
  const writeAll = (contents) => Object.entries(contents).map(([path, content]) => box.write(path, content));
  const commitAll = (contents) => {
    writeAll(contents);
    box.git("add", "--all");
    // Each commit would start a second git, to see whether the repository needs packing.
    box.git("-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "--no-verify", "-m", "A step");
  };
  const commit = (contents = {}) => {
    commitAll(contents);
    return box.git("rev-parse", "HEAD");
  };
  const gather = (request, options = {}) => gatherContext(request, { cwd: box.work, env: box.env, ...options });
  box.git("init", "--quiet");
  if (Object.keys(files).length > 0) commitAll(files);
  return Object.assign(box, { writeAll, commit, gather });
}

/** A file's text in the revision under review, or nothing if it is refused. */
export const reviewedText = async (box, brief, path) =>
  (await openSnapshot(brief, { cwd: box.work, env: box.env }).read(path)).text;
