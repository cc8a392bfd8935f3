// What a name says about the value that it is given, and how text that a generator made differs from words.

/**
 * - `secret`: `DB_PASSWORD`, `setApiKey`
 * - `hint`: often a secret, often not: `key`, `login`, `password_hash`
 * - `public`: `client_id`, `token_url`, `PUBLISHABLE_KEY`
 * - `filler`: syntax that stands between a name and its value: `value`, `default`, `String`
 */
export type Meaning = "secret" | "hint" | "public" | "filler" | "other";

const oneOf = (words: string): RegExp => new RegExp(`^(?:${words.trim().split(/\s+/).join("|")})s?$`);

const SECRET_WORDS = `
  .*passw(?:or)?d .*passphrase .*secret .*token .*credential cred pass pwd pw psk passcode bearer auth authorization
  identified (?:require|store|key|db|user|admin|root|bind)(?:pass|pwd?) masterauth rootpw`;
const HINT_WORDS = `
  .*key salt pepper login logon signin sign sig hmac jwt cookie session connect connection encrypt decrypt cipher
  oauth authenticate authorize secure bind`;
const SECRET = oneOf(SECRET_WORDS);
const HINT = oneOf(HINT_WORDS);
const TELLING_WORD = new RegExp((SECRET_WORDS + HINT_WORDS).replaceAll(".*", "").trim().split(/\s+/).join("|"), "gi");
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

/** Where the telling names of a text are. A search for their words is far quicker than a look at every name. */
export function* tellingNamesIn(text: string): Generator<number> {
  for (const { index } of text.matchAll(TELLING_WORD)) {
    let start = index;
    while (index - start < LONGEST_NAME && /[\w.-]/.test(text.charAt(start - 1))) start--;
    const [name = ""] = text.slice(start, index + LONGEST_NAME).split(/[^\w.-]/, 1);
    if (isTelling(meaningOf(name))) yield index;
  }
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

/**
 * The surprise of each letter after each letter, in bits and at most 9: a group for each of a to z, and in it a digit
 * for each of a to z. Counted over the words that are in five or more files of curl, runc and yt-dlp.
 */
const SURPRISE = `
  95449759597343949343567669 37663889379377459446389959 36573743594466369543568979 46642658289576469446568979
  47435669798453767333767579 48654367399367359445498869 47662654399565458336577989 38752788398557369464588958
  56445559998442359544959796 38863668485868258836385888 46761566399575569635677969 37652678396377369754578949
  25762779397657438746579989 47443538496675479833669979 66358668696442549344455799 38663675497487349354587979
  68658688588487768565187888 37552669396555369544678969 58573774396567449642476958 38563684299567459345578759
  55565559599442749333999798 37661677398665469756797999 28653675398674459346797699 45453486498676538673778649
  56564587499543529534796966 46771969499779469965797966`.replace(/\s/g, "");
const SURPRISE_BY_CHANCE = Math.log2(26);

/** What other neighbours say for chance and against a name, in bits. */
const EVIDENCE = { capital: 1.2, letterAndDigit: 2.2, symbol: 1, separator: -1 };

/** The least length, and the least evidence in bits: in all, and for each character. */
interface Bar {
  length: number;
  bits: number;
  bitsEach: number;
}

/** Random letters and digits give about 1.8 bits each, and words less than none. */
const LIKELY: Bar = { length: 10, bits: 2, bitsEach: 0.15 };
const SURE: Bar = { length: 14, bits: 14, bitsEach: 0.7 };
/** This much of a long value decides. */
const SAMPLE = 128;

/** Hex digits make common pairs, so they would pass for words. */
const HEX = /^(?=.*\d)(?:[\da-f-]{16,}|[\dA-F-]{16,})$/;
/** Abbreviations are as surprising as chance, but chance does not write `EVP_MD_CTX_new` or `x509.pkcs7-v2`. */
const IN_PARTS =
  /^_*(?:(?:[A-Z]{1,12}|[A-Z]?[a-z]{1,12}|[a-z]2[a-z])\d{0,4}[_./-]+){2,}(?:[A-Z]{1,12}|[A-Z]?[a-z]{1,12})?\d{0,4}$/;

const isSmall = (char: string): boolean => char >= "a" && char <= "z";
const isCapital = (char: string): boolean => char >= "A" && char <= "Z";
const isLetter = (char: string): boolean => isSmall(char) || isCapital(char);
const isDigit = (char: string): boolean => char >= "0" && char <= "9";
const placeInAlphabet = (letter: string): number => (letter.charCodeAt(0) & 31) - 1;

/** Enough where a name or a place speaks for a secret. */
export const looksRandom = (value: string): boolean => isRandom(value, LIKELY);

/** Enough with nothing else to go by. */
export const isSurelyRandom = (value: string): boolean => isRandom(value, SURE);

function isRandom(whole: string, { length, bits, bitsEach }: Bar): boolean {
  if (whole.length < length) return false;
  const value = whole.slice(0, SAMPLE);
  const isMixedCase = /[a-z]/.test(value);
  let evidence = 0;
  let counting = 0;
  for (let at = 1; at < value.length; at++) {
    const step = value.charCodeAt(at) - value.charCodeAt(at - 1);
    if (step === 0 || step === 1) counting++;
    evidence += evidenceOf(value.charAt(at - 1), value.charAt(at), isMixedCase);
  }
  // As in `xxxx`, `1234` and an alphabet.
  if (counting > value.length / 2) return false;
  if (HEX.test(value)) return /[a-f]/i.test(value);
  return evidence >= Math.max(bits, value.length * bitsEach) && !IN_PARTS.test(value);
}

function evidenceOf(a: string, b: string, isMixedCase: boolean): number {
  if (!isLetter(b) && !isDigit(b)) return b > "~" || "_-./:, ".includes(b) ? EVIDENCE.separator : EVIDENCE.symbol;
  if (isDigit(a) || isDigit(b)) return isLetter(a) || isLetter(b) ? EVIDENCE.letterAndDigit : 0;
  if (!isLetter(a)) return 0;
  // A new word may start with any letter.
  if (isSmall(a) && isCapital(b)) return EVIDENCE.capital;
  const surprise = Number(SURPRISE[placeInAlphabet(a) * 26 + placeInAlphabet(b)]);
  return surprise - SURPRISE_BY_CHANCE + (isMixedCase && isCapital(b) ? EVIDENCE.capital : 0);
}

/** Letters with digits or symbols, as a person makes up a password. */
export function looksLikePassword(value: string): boolean {
  return /^[\w!@#$%^&*+?-]{8,64}$/.test(value) && /[a-z]{2}/i.test(value) && /\d|.[!@#]/.test(value);
}
