import { createHash } from "node:crypto";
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

export interface Trial {
  form: string;
  kind: string;
  /** What a model would be sent. */
  sent: string;
  /** No six characters in a row are left of the value. */
  masked: boolean;
  blocks: boolean;
}

/** Masks each form with `draws` values of each kind. */
export async function tryForms(forms: Form[], draws: number): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (const [path, form] of forms) {
    for (const [kind, valueFor] of Object.entries(VALUES)) {
      for (let draw = 0; draw < draws; draw++) {
        const value = valueFor(`${form} ${kind} ${draw}`);
        const { text: sent, secrets } = await maskSecrets(`\n${form.split("§").join(value)}\n`, path);
        const pieces = Array.from({ length: value.length - 5 }, (_, at) => value.slice(at, at + 6));
        const masked = !pieces.some((piece) => sent.includes(piece));
        trials.push({ form, kind, sent: sent.trim(), masked, blocks: secrets.some(({ certain }) => certain) });
      }
    }
  }
  return trials;
}
