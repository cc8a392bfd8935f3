import { maskSecrets } from "../secrets/mask.ts";
import type { AddedSecret, ChangedFile, Hunk } from "./brief.ts";

/** Masks a file's hunks, and tells which secrets lie on added lines. */
export async function maskHunks(file: ChangedFile): Promise<{ hunks: Hunk[]; secrets: AddedSecret[] }> {
  const hunks: Hunk[] = [];
  const secrets: AddedSecret[] = [];
  for (const { oldStart, newStart, heading, lines } of file.hunks) {
    // Each version is masked as the text that it is, since a secret can span lines.
    const after = await maskVersion(lines, "-", file.path);
    const before = file.status === "added" ? after : await maskVersion(lines, "+", file.oldPath ?? file.path);
    let oldAt = 0;
    let newAt = 0;
    const masked = lines.map((line) => {
      const old = line[0] === "+" ? undefined : before.masked?.[oldAt++];
      const current = line[0] === "-" ? undefined : after.masked?.[newAt++];
      const text = [current, old].find((version) => version !== undefined && version !== line.slice(1));
      return text === undefined ? line : line[0] + text;
    });
    hunks.push({ oldStart, newStart, ...(await safeHeading(heading, file.path)), lines: masked });

    for (const { line, lastLine, rule, certain } of after.secrets) {
      const added = after.lines.slice(line - 1, lastLine).findIndex((marked) => marked[0] === "+");
      const secret = { file: file.path, line: newStart + line - 1 + added, rule };
      if (certain && added !== -1 && secrets.at(-1)?.line !== secret.line) secrets.push(secret);
    }
  }
  return { hunks, secrets };
}

async function maskVersion(marked: string[], without: string, path: string) {
  const lines = marked.filter((line) => line[0] !== without);
  const { text, secrets } = await maskSecrets(lines.map((line) => line.slice(1)).join("\n"), path);
  return { lines, secrets, masked: secrets.length > 0 ? text.split("\n") : undefined };
}

/**
 * Git takes any line that starts with a letter for a heading and cuts it short, so it can be half a secret that no
 * rule knows. Only a declaration's name is kept.
 */
async function safeHeading(heading: string | undefined, path: string): Promise<Pick<Hunk, "heading">> {
  const name = heading?.slice(0, 100).match(/^(?:[\w$ .*&<>,[\]]|::|\([\w *]+\) (?=\w)| = )+(?=[({]|:$)/)?.[0];
  return name ? { heading: (await maskSecrets(name.trim(), path)).text } : {};
}
