// Texts, and made-up secrets that no scanner finds in this source.
import { hunkLines } from "../../src/repo/brief.ts";

export const numbered = (count, word = "line") =>
  Array.from({ length: count }, (_, at) => `${word} ${at + 1}\n`).join("");

/** Each file's status and its changed lines, as in `{ "a.ts": ["modified", "-2 old", "+2 new"] }`. */
export function edits({ change }) {
  const row = ({ kind, line, text }) => (kind === "context" ? [] : `${kind === "added" ? "+" : "-"}${line} ${text}`);
  return Object.fromEntries(
    change.files.map((file) => [file.path, [file.status, ...[...hunkLines(file.hunks)].flatMap(row)]]),
  );
}

/** Random-looking letters and digits, the same for the same seed. */
export function noise(length, seed = "") {
  const block = (at) => new Bun.CryptoHasher("sha512").update(`${seed}${at}`).digest("base64").replace(/\W/g, "");
  return Array.from({ length: Math.ceil(length / 60) }, (_, at) => block(at))
    .join("")
    .slice(0, length);
}

export const GITHUB_TOKEN = `ghp_${noise(36)}`;

export const keyBody = (lines) => [
  `MIIE${noise(60, "key")}`,
  ...Array.from({ length: lines - 2 }, (_, at) => noise(64, `${at}-`)),
  "q7Zx==",
];

export const pem = (body, kind = "RSA PRIVATE KEY") => [`-----BEGIN ${kind}-----`, ...body, `-----END ${kind}-----`];
