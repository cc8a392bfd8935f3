import { createHash } from "node:crypto";
import * as v from "valibot";
import { maskSecrets } from "../../src/secrets/mask.ts";
import type { Form } from "./forms.ts";

const LOWER = "abcdefghijklmnopqrstuvwxyz";
const LETTERS = LOWER + LOWER.toUpperCase();
const BASE62 = `${LETTERS}0123456789`;

const bytes = (seed: string, length: number): Buffer =>
  createHash("shake256", { outputLength: length }).update(seed).digest();
const drawn = (alphabet: string, length: number) => (seed: string) =>
  Array.from(bytes(seed, length), (byte) => alphabet[byte % alphabet.length]).join("");

/** Each gives the same random value for the same seed. */
export const VALUES: Record<string, (seed: string) => string> = {
  "20 letters and digits": drawn(BASE62, 20),
  "14 letters and digits": drawn(BASE62, 14),
  "20 letters": drawn(LETTERS, 20),
  "20 small letters": drawn(LOWER, 20),
  "20 with symbols": drawn(`${BASE62}!@#$%^&*-_+=?`, 20),
  "32 hex digits": (seed) => bytes(seed, 16).toString("hex"),
  "32 bytes in base64": (seed) => bytes(seed, 32).toString("base64"),
  UUID: (seed) =>
    bytes(seed, 16)
      .toString("hex")
      .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
};

const WORDS = ["falcon", "summer", "maple", "harbor", "tiger", "winter", "pepper", "orange"];
const word = (seed: string): string => WORDS[(bytes(seed, 1)[0] ?? 0) % WORDS.length] ?? "";
const capitalized = (seed: string): string => word(seed).replace(/./, (letter) => letter.toUpperCase());

/** Passwords as people choose them. */
export const CHOSEN: typeof VALUES = {
  "a word, a year and a symbol": (seed) => `${capitalized(seed)}202${drawn("0345", 1)(seed)}!`,
  "two words and a number": (seed) => `${word(seed)}-${word(`${seed} 2`)}-${drawn("479", 2)(seed)}`,
  "a word and a number": (seed) => word(seed) + drawn("479", 2)(seed),
  "two words": (seed) => word(seed) + word(`${seed} 2`),
};

export interface Trial {
  form: string;
  kind: string;
  /** What a model would be sent. */
  sent: string;
  masked: boolean;
  blocks: boolean;
}

/** Masks each form with `draws` values of each kind. */
export async function tryForms(forms: Form[], draws: number, values = VALUES): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (const [path, form] of forms) {
    for (const [kind, valueFor] of Object.entries(values)) {
      for (let draw = 0; draw < draws; draw++) {
        const value = valueFor(`${form} ${kind} ${draw}`);
        const text = `\n${form.split("§").join(value)}\n`;
        trials.push({ form, kind, ...(await tryText({ path, text, secret: value })) });
      }
    }
  }
  return trials;
}

const WrittenForm = v.pipe(
  v.object({ path: v.optional(v.string()), text: v.string(), secret: v.pipe(v.string(), v.nonEmpty()) }),
  v.check(({ text, secret }) => text.includes(secret), "The text does not hold its secret"),
);

/** Masks the forms of a JSON file: a list of `{ path, text, secret }`. Without a path, the text is a task. */
export async function tryFile(file: string): Promise<Trial[]> {
  const parsed = v.safeParse(v.pipe(v.array(WrittenForm), v.nonEmpty()), await Bun.file(file).json());
  if (!parsed.success) throw new Error(v.summarize(parsed.issues));
  return Promise.all(parsed.output.map(async (form) => ({ form: form.text, kind: "", ...(await tryText(form)) })));
}

/** A secret is masked if no six characters in a row are left of it, but for those that the text around it has too. */
async function tryText({ path, text, secret }: v.InferOutput<typeof WrittenForm>) {
  const { text: sent, secrets } = await maskSecrets(text, path);
  const left = sent.replace(/\[MASKED:[\w-]+\]/g, "\0");
  const around = text.replaceAll(secret, "\0");
  const pieces = Array.from({ length: Math.max(1, secret.length - 5) }, (_, at) => secret.slice(at, at + 6));
  const isLeft = (piece: string): boolean =>
    piece.trim() !== "" && left.split(piece).length > around.split(piece).length;
  return { sent: sent.trim(), masked: !pieces.some(isLeft), blocks: secrets.some(({ certain }) => certain) };
}
