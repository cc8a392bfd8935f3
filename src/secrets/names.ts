// What a name says about the value that it is given.

import { looksRandom } from "./randomness.ts";

/**
 * - `secret`: `DB_PASSWORD`, `setApiKey`
 * - `hint`: often a secret, often not: `key`, `login`, `password_hash`
 * - `public`: `client_id`, `token_url`, `PUBLISHABLE_KEY`
 * - `filler`: syntax that stands between a name and its value: `value`, `default`, `String`
 */
export type Meaning = "secret" | "hint" | "public" | "filler" | "other";

const oneOf = (words: string): RegExp => new RegExp(`^(?:${words.trim().split(/\s+/).join("|")})s?$`);

/** A pattern for the word "password", in its short forms and in the languages that most programmers write. */
export const PASSWORD_WORD = `
  pass(?:w(?:or)?d|wort|phrase|code)? pwd? psk kennwort wachtwoord contrase[ñn]a clave senha mot.de.passe mdp has[łl]o
  heslo jelsz[óo] l[öo]senord salasana adgangskode [şs]ifre parol[aă] kata.sandi m[ậa]t.kh[ẩa]u парол[ьяеюі]м? κωδικός
  密码 密碼 口令 パスワード 비밀번호 암호 पासवर्ड รหัสผ่าน סיסמה المرور رمز`
  .trim()
  .replace(/\s+/g, "|");

const SECRET_WORDS = `
  .*passw(?:or)?d .*passphrase .*secret .*token .*credential cred pass pwd pw psk passcode bearer auth authorization
  identified (?:require|store|key|db|user|admin|root|bind)(?:pass|pwd?) masterauth rootpw`;
const HINT_WORDS = `
  .*key salt pepper login logon signin sign sig hmac jwt cookie session connect connection encrypt decrypt cipher
  oauth authenticate authorize secure bind`;
const SECRET = oneOf(SECRET_WORDS);
const HINT = oneOf(HINT_WORDS);
/** A part of each of the words above. */
const TELLING_PARTS =
  "secret|token|cred(?:entials?)?|bearer|auth|identified|key|salt|pepper|log[io]n|sig|hmac|jwt|cookie|session|connect|crypt|cipher|secure|bind";
const TELLING_WORD = new RegExp(`${PASSWORD_WORD}|${TELLING_PARTS}`, "gi");
/** Most keys are those of maps and caches. */
const SECRET_KEY =
  /(?:api|access|private|priv|secret|sign|signing|encryption|crypto|master|account|auth|app|application|client|consumer|hmac|jwt|aes|license|subscription|shared|service|admin|deploy)keys?$/;

/** Before a telling word, these say that the value is made to be seen. */
const OPEN = oneOf("public pub publishable cache idempotency partition sort foreign object row continuation cursor");
/** These mostly do. But a `GPG_KEY` can be a fingerprint or a private key. */
const MOSTLY_OPEN = oneOf("site anon gpg pgp host page sync csrf xsrf");
/** A name that ends in one of these is about something else than the secret itself. */
const ABOUT = oneOf(`
  id uuid guid sid arn url uri endpoint host address addr path file filename dir name user username email type kind
  label field header prefix pattern regex regexp format char charset alphabet algorithm alg version ref rev revision
  commit sha md checksum sum digest integrity etag fingerprint thumbprint hash pubkey publickey`);
const SCRAMBLED = oneOf("hash hashed digest encrypted enc sealed ciphertext");
const FILLER = oneOf(`
  value val default fallback content text data cdata string str nsstring byte char u8 b r u f n l const static final
  new get set optional option some to from into of or else unwrap owned is by as equal echo printf buffer encode utf
  encoding ascii plain raw basic base hex prod production live staging dev env environ getenv process stdin`);

const LONGEST_NAME = 100;

const isAny = (words: string[], kind: RegExp): boolean => words.some((word) => kind.test(word));

const wordsOf = (name: string): string[] =>
  (name.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g) ?? []).map((word) => word.toLowerCase());

export const isTelling = (meaning: Meaning): boolean => meaning === "secret" || meaning === "hint";

/** Whether the name speaks against a secret, as `encrypted_password`, `PUBLIC_KEY` and `SITE_KEY` do. */
export function isHarmlessName(name: string): boolean {
  const words = wordsOf(name);
  return meaningOf(name) === "public" || isAny(words, SCRAMBLED) || isKeyOfKind(words, MOSTLY_OPEN);
}

const isKeyOfKind = (words: string[], kind: RegExp): boolean =>
  kind.test(words.at(-2) ?? "") && /key|token/.test(words.at(-1) ?? "");

/** The words that may make a name telling. A search for them is far quicker than a look at every name. */
export const tellingWordsIn = (text: string): RegExpExecArray[] => [...text.matchAll(TELLING_WORD)];

export function isInTellingName({ input, index }: RegExpExecArray): boolean {
  let start = index;
  while (index - start < LONGEST_NAME && /[\w.-]/.test(input.charAt(start - 1))) start--;
  const [name = ""] = input.slice(start, index + LONGEST_NAME).split(/[^\w.-]/, 1);
  return isTelling(meaningOf(name));
}

export function meaningOf(name: string): Meaning {
  // Base64 has a "Pw" or a "Key" in it now and then.
  if (name.length > LONGEST_NAME || (/^[A-Za-z\d]{20,}$/.test(name) && looksRandom(name))) return "other";
  const words = wordsOf(name);
  const at = words.map((word) => SECRET.test(word) || HINT.test(word)).lastIndexOf(true);
  const isAbout = ABOUT.test(words.at(-1) ?? "");
  if (at === -1) return words.every((word) => FILLER.test(word)) ? "filler" : isAbout ? "public" : "other";

  const isSecret = isAny(words, SECRET) || SECRET_KEY.test(words.slice(0, at + 1).join(""));
  if (isSecret && isAny(words, SCRAMBLED)) return "hint";
  // Vault's "secret_id" is the password of a role.
  if (isAbout) return /secret.?id$/i.test(name) ? "hint" : "public";
  if (isKeyOfKind(words.slice(0, at + 1), OPEN)) return "public";
  if (isKeyOfKind(words.slice(0, at + 1), MOSTLY_OPEN)) return "hint";
  if (isAny(words, /^(?:public|publishable)$/) && !isAny(words, /secret|passw|private/)) return "hint";
  return isSecret && words.slice(at + 1).every((word) => FILLER.test(word)) ? "secret" : "hint";
}
