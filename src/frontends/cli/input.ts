// The task and its context, from words, flags, a file and stdin.
import { createReadStream, existsSync, fstatSync } from "node:fs";
import { UsageError } from "../../platform/errors.ts";
import { cannotRead, decodeText, losesLetters, unifyLineEnds } from "../../platform/files.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { stripControls } from "../../platform/text.ts";
import { changeNamedBy } from "../../repo/change-source.ts";
import { LIMIT, MOST_BYTES, SAMPLE, sourceText } from "../../repo/source-text.ts";
import type { Invocation } from "./command.ts";
import type { INPUT_FLAGS } from "./flags.ts";
import { log } from "./output.ts";

/** What piped text is, unless it is a diff: the task itself, or material for the task. */
export type StdinUse = "task" | "material";

interface Input {
  task: string;
  files: string[];
  /** Piped material. */
  patch?: string;
}

export async function readInput(invocation: Invocation<typeof INPUT_FLAGS>, stdinUse: StdinUse): Promise<Input> {
  const { flags } = invocation;
  const change = changeNamedBy(flags);
  if (flags.staged && flags.base !== undefined) log.warn("--staged wins over --base, which has no effect.");
  const { typed, attached, wantsStdin } = sortWords(invocation);
  const files = [...(flags.file ?? []), ...attached];

  const taskFile = flags["task-file"];
  const isTaskOnStdin = taskFile === "-";
  const written = taskFile === undefined || isTaskOnStdin ? "" : await readTaskFile(taskFile);
  const stdin = isTaskOnStdin || wantsStdin ? await readStdin() : undefined;
  // With other input named, a pipe is likelier to be a script's own.
  const hasOtherInput = written || change || files.length > 0;
  if (stdin === undefined && !hasOtherInput && isRedirected()) {
    log.warn('Stdin is not read. To send what is piped in, add "-" to the command.');
  }

  const isMaterial = stdin !== undefined && !isTaskOnStdin && (stdinUse === "material" || looksLikeDiff(stdin));
  const pipedTask = isMaterial ? "" : unifyLineEnds(stdin ?? "");
  const task = paragraphs(written.trim(), pipedTask.trim(), typed.trim());
  return { task, files, patch: isMaterial ? stdin : undefined };
}

/** Tells the words of the task from `@file` and `-`. After `--` all are the task's, except a `-` that stands alone. */
function sortWords({ words, literalFrom }: Invocation<typeof INPUT_FLAGS>): {
  typed: string;
  attached: string[];
  wantsStdin: boolean;
} {
  const typed: string[] = [];
  const attached: string[] = [];
  let wantsStdin = false;
  for (const [index, word] of words.entries()) {
    const isLiteral = index >= literalFrom;
    if (word === "-" && (!isLiteral || words.length === 1)) wantsStdin = true;
    else if (!isLiteral && isAttachment(word)) attached.push(word.slice(1));
    else typed.push(word);
  }
  return { typed: typed.join(" "), attached, wantsStdin };
}

/** "@team, what about this?" is a task, unless a file has that name. */
function isAttachment(word: string): boolean {
  return /^@\S+$/.test(word) || (word.startsWith("@") && existsSync(word.slice(1)));
}

function looksLikeDiff(text: string): boolean {
  return /^(?:diff --git |--- .*\n\+\+\+ .*\n@@ )/m.test(stripControls(text.slice(0, 65_536)));
}

async function readTaskFile(path: string): Promise<string> {
  // It may be a pipe, which has no size to check.
  const bytes = await readUpToLimit(createReadStream(path), `The task file ${path}`).catch((error: unknown) => {
    throw error instanceof UsageError ? error : cannotRead(path, "the task file", error);
  });
  const text = unifyLineEnds(decodeText(bytes));
  if (text.includes("\0")) throw new UsageError(`The task file ${path} is not text. Save it as plain text.`);
  if (losesLetters(bytes)) throw new UsageError(`The task file ${path} is not UTF-8. Save it as UTF-8.`);
  return text;
}

/** Looks without reading, which could wait for ever or take a calling script's input. */
function isRedirected(): boolean {
  try {
    const stdin = fstatSync(0);
    return stdin.isFIFO() || (stdin.isFile() && stdin.size > 0);
  } catch {
    return false;
  }
}

async function readStdin(): Promise<string> {
  if (process.stdin.isTTY) log.info("Reading the task from the terminal; end it with Ctrl+D.");
  const bytes = await readUpToLimit(process.stdin, "Stdin");
  const isBinary = sourceText(bytes.subarray(0, SAMPLE)) === undefined;
  if (isBinary) throw new UsageError("Stdin is not text. Pipe in plain text or a diff.");
  // A log or a diff with a stray byte is still worth sending.
  if (losesLetters(bytes)) log.warn("Stdin is not all UTF-8, so some letters are lost. Convert it, as with iconv.");
  return decodeText(bytes);
}

async function readUpToLimit(stream: AsyncIterable<Buffer>, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MOST_BYTES) throw new UsageError(`${name} is over ${LIMIT}. Send less, or use --base or --file.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
