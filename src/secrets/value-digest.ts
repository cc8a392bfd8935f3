// Hashes by which a dismissal or a baseline knows one secret from another. They are committed and posted.

import { scrypt } from "node:crypto";

interface ValueInFile {
  file: string;
  value: string;
}

/** About 40 ms and 16 MB for each guess. Baselines store the hashes, so other figures need a new baseline version. */
const COST = { N: 2 ** 14, r: 8, p: 1 };
const DIGEST_BYTES = 6;
const MOST_OWN_DIGESTS = 100;

/**
 * A digest for each value, salted by its file. To bound the time, the values after the first hundred share one digest
 * of them all, which changes when any of them does.
 */
export async function digestValues(values: ValueInFile[]): Promise<string[]> {
  const keyOf = ({ file, value }: ValueInFile): string => JSON.stringify([file, value]);
  const distinct = [...new Map(values.map((each) => [keyOf(each), each]))];
  const digests = new Map<string, string>();
  await Promise.all(
    distinct.slice(0, MOST_OWN_DIGESTS).map(async ([key, { file, value }]) => {
      digests.set(key, await slowHash(value, file));
    }),
  );
  const others = distinct.slice(MOST_OWN_DIGESTS).map(([key]) => key);
  const shared = others.length > 0 ? await slowHash(others.join("\n"), "") : "";
  return values.map((each) => digests.get(keyOf(each)) ?? shared);
}

function slowHash(value: string, salt: string): Promise<string> {
  return new Promise((resolve, reject) => {
    scrypt(value, `consilium secret in ${salt}`, DIGEST_BYTES, COST, (error, key) => {
      if (error) reject(error);
      else resolve(key.toString("hex"));
    });
  });
}
