// What stands where a secret would, and is none. Every rule that guesses is checked here.

import { once } from "../platform/memo.ts";
import { isHarmlessName, isInTellingName, tellingWordsIn } from "./names.ts";
import { looksRandom } from "./randomness.ts";
import { isTestFile } from "./secret-files.ts";
import { lineBefore, matchesIn, type SecretSpan } from "./spans.ts";

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "g");

const CIPHERTEXT = anyOf(
  /(?:ENC\[[A-Z]|EJ\[\d)[\w+/=,:-]*(?:\]|\.{3}|…)/, // SOPS, eyaml, EJSON
  /ENC\([\w+/=-]+\)/, // Jasypt
  /\{(?:cipher|AES|AES256|aes)\}[\w+/=-]+/, // Spring Cloud, WebLogic
  /\{[A-Za-z\d+/]{40,}=*\}/, // Maven, Jenkins
  /\$ANSIBLE_VAULT;[\w.;]{1,64}(?:(?:\s|\\n){1,64}[\da-f]{16,}){0,1000}/,
  /\b(?:encrypted|vault:v\d{1,4}|secure): ?"?[A-Za-z\d+/]{40,}=*/, // dotenvx, Vault's transit engine, Travis, Pulumi
  /\bAg[A-D][A-Za-z\d+/]{80,}=*/, // Sealed Secrets
  /\b(?:AQICAH|U2FsdGVkX1|YWdlLWVuY3J5cHRpb24)[\w+/=-]+/, // AWS KMS, openssl enc, age
  /-----BEGIN (?:AGE ENCRYPTED FILE|PGP MESSAGE)-----[\w+/=\s\\]*/,
);

const PUBLIC_VALUE = anyOf(
  /-----BEGIN (?:CERTIFICATE|[A-Z ]{0,8}PUBLIC KEY(?: BLOCK)?)-----(?:\s+(?:Comment|Version): .*){0,9}[\w+/=\s\\]*/,
  /\b(?:(?:ssh|ecdsa)-[\w-]{3,20} )?AAAA[BCE][23](?:Nza|VjZ)[\w+/=]+/, // SSH
  /\b(?:MI[IG]\w{2,3}ANBgkqhkiG9w0BAQEFAA|MIGfMA0GCSqGSIb3|MFkwEwYHKoZI|MCowBQYDK2V)[\w+/=]+/, // public keys in DER
  /\bage1[a-z\d]{58}\b/,
  /\b(?:pk_(?:live|test)_|pk\.eyJ|phc_|sb_publishable_)[\w.-]+/, // Stripe, Mapbox, PostHog, Supabase
  /\b\d{6,20}-\w{20,40}\.apps\.googleusercontent\.com/,
  /\b(?:(?:sha|SHA)(?:1|256|384|512)[:-]|h1:|md5:)[\w+/=]{27,}/,
  /\bGHSA(?:-\w{4}){3}\b/,
  /\barn:aws[\w:/.-]+/,
  /\b0x[\da-fA-F]{3,40}\b/, // a number, or an Ethereum address
  /\bv?\d{1,4}\.\d{1,4}\.\d{1,4}[\w.+-]*/,
  /(?:\w@|\/(?:commits?|blob|tree|raw|compare)\/)[\da-f]{40}\b/, // a commit, in an action's version or a link
);

/** These stay masked but do not block: a weak password can be guessed from its hash, and OpenStack's tokens are Fernet ciphertext. */
const SCRAMBLED = anyOf(
  /\bgAAAAA[\w=-]+/,
  /(?<![^\n])(?<indent>[ +-]{0,40})encryptedData: *(?:\r?\n\k<indent> .*){1,500}|"?encryptedData"?: ?\{[^{}]*/, // a SealedSecret
  /\$(?:2[abxy]?|[1567y]|apr1|argon2(?:id?|d)|scrypt|pbkdf2[\w-]{0,8})\$[\w$./+=,-]{16,}/,
  /\b(?:pbkdf2|scrypt|argon2|bcrypt|SCRAM-SHA-256)[\w:-]{0,20}\$[\w$./+=,:-]{16,}/,
  /\{(?:S?SHA\d{0,3}|S?MD5|CRYPT|bcrypt)\}[\w$./+=]+/,
  /\$[PH]\$[\w./]{31}|\*[\dA-F]{40}\b|\bmd5[\da-f]{32}\b/,
);

const REFERENCE = /^(?:\$[{(]|\$[A-Za-z_]+$|\$[A-Z_][A-Z0-9_]*$|[{<]|#\{|%[(sv]|%\.\*s|%\w+%$|\[MASKED:|\*+$|\.{3})/;
/** Manuals and tests write these where a password goes. */
const OWN_NAME = /^(?:user:)?(?:pass|password|secret)$/;
const STAND_IN =
  /^(?:my|your|test)?[_-]?(?:pass(?:w(?:or)?d)?|pwd|secret|token|test|admin|root|postgres)$|example|change_?me|dummy|fake|placeholder|your[_-]|xxxx|\bxxx\b/i;

/** Chance does not make these. */
const SURE_PATTERN_SYNTAX =
  /\[[^[\]]{0,40}(?:[aA]-[zZfF]|[01]-9)|\(\?(?:[=!:]|P?<|i\))|[\].)a-z]\{\d{1,3},\d{0,3}\}|\[:[a-z]{5,6}:\]\]/;
/** It does make these, in a password with symbols. */
const PATTERN_SYNTAX = /\\[dwsSDW][*+?{]|\\[bs(.]|[.\])][*+]|\[\^|\]\{\d|^\^.*\$$/;

/** The names that RFC 2606 keeps for examples and tests, and the addresses of RFC 5737 and 3849. */
const EXAMPLE_HOST =
  /^(?:(?:[\w-]+\.)*example\.(?:com|net|org)|(?:[\w-]+\.)+(?:example|test|invalid|localhost)|(?:192\.0\.2|198\.51\.100|203\.0\.113)\.\d+|\[2001:db8:[\da-f:]*\])\.?$/i;
const HOST = /:\/\/(?:[^\s/"'`]*@)?([\w.-]+|\[[\w:]+\])|\b(?:machine|Server|[Hh]ost)[ =]([\w.-]+)| -h ?([\w.-]+)/g;

/** GnuPG prints a key's fingerprint and its long id in capitals. */
const FINGERPRINT = /^(?:[\dA-F]{16}|[\dA-F]{40})!?$/;
const SIGNING_KEY = /(?:sign|gpg|pgp).*key/i;

/** MD5, SHA-1 or SHA-2 in hex, after a name that says so. A `hash` alone can be a credential, as Telegram's is. */
const DIGEST = /^(?:[\da-f]{8}){4,16}$/i;
const DIGEST_NAME =
  /(?<![a-z])(?:(?:md5|sha\d{1,3})(?:sum|_\w{1,12})?|sha|checksum|digest|commit|rev|ref|revision|git_head)["']?[:= ]{1,9}["']?$/i;
const ETAG_NAME = /\b(?:ETag|If-(?:None-)?Match): (?:W\/)?\\?"$/i;
/** Outside tests an id can be all that a caller needs, as a session's or a webhook's is. */
const ID_NAME = /(?:(?<![A-Za-z])(?:uu)?id|[a-z]Id)["']? ?[:=] ?["']?$/;

const REACH = 300;

/** Drops the spans that need no mask, and keeps from blocking those that are masked only to be safe. */
export function withoutHarmless(text: string, path: string, spans: SecretSpan[]): SecretSpan[] {
  const isOpen = coveredBy(text, CIPHERTEXT, PUBLIC_VALUE);
  const isScrambled = coveredBy(text, SCRAMBLED);
  return spans.flatMap((span) => {
    const { start, end, rule } = span;
    const value = text.slice(start, end);
    if (rule !== "random" && REFERENCE.test(value)) return [];
    if (rule === "credential" && OWN_NAME.test(value)) return [];
    const before = lineBefore(text, start, REACH);
    if (rule === "random" && isPublicByName(text, span, path)) return [];
    const after = text.slice(end, end + REACH).split("\n")[0] ?? "";
    const inner = /^["']/.test(value) ? start + 1 : start;
    const name = /([\w.-]{1,100})["']? ?[=:] ?["']?$/.exec(before.slice(-110))?.[1];
    const isNamedHarmless = ["credential", "env-value"].includes(rule) && name !== undefined && isHarmlessName(name);
    // A random literal may start with the label that shows it to be public, or with a word before that label.
    const needsNoMask = isOpen(rule === "random" ? end - 1 : inner) || isInPattern(before, value, after);
    // An .env file is masked whole.
    if (needsNoMask && rule !== "env-value") return [];
    if (!span.certain) return span;
    const bare = value.replace(/^["']|["']$/g, "");
    const isFingerprint = FINGERPRINT.test(bare) && SIGNING_KEY.test(name ?? "");
    const isMadeUpForTest = rule === "url-password" && isTestFile(path) && !holdsRandom(bare);
    const isStandIn = STAND_IN.test(bare) || REFERENCE.test(bare) || isMadeUpForTest;
    const isHarmless = needsNoMask || isScrambled(inner) || isNamedHarmless || isFingerprint || isStandIn;
    return { ...span, certain: !isHarmless && !isForExampleHost(before, value, after) };
  });
}

/** A digest, or an id in a test. With a secret's name in the lines before, it may be the digest or id of that secret. */
function isPublicByName(text: string, { start, end }: SecretSpan, path: string): boolean {
  const before = lineBefore(text, start, 60);
  const isDigest = DIGEST.test(text.slice(start, end)) && DIGEST_NAME.test(before);
  if (!isDigest && !ETAG_NAME.test(before) && !(isTestFile(path) && ID_NAME.test(before))) return false;
  if (tellingWordsIn(before).length > 0) return false;
  const lines = text.slice(Math.max(0, start - REACH), start).split("\n");
  return !tellingWordsIn(lines.slice(-3).join("\n")).some(isInTellingName);
}

const holdsRandom = (value: string): boolean => (value.match(/[A-Za-z\d]{12,200}/g) ?? []).some(looksRandom);

/** The text is searched at the first question, which for most texts never comes. */
function coveredBy(text: string, ...patterns: RegExp[]): (at: number) => boolean {
  const covered = once(() => {
    const marks = new Uint8Array(text.length);
    for (const pattern of patterns) {
      for (const { 0: found, index } of matchesIn(text, pattern)) marks.fill(1, index, index + found.length);
    }
    return marks;
  });
  return (at) => covered()[at] === 1;
}

/** The value with what touches it, up to a space or a quote. */
const wordAround = (before: string, value: string, after: string): string =>
  before.split(/[\s"'`]/).at(-1) + value + after.split(/[\s"'`]/, 1)[0];

/** Whether the value is a regular expression, or a piece of one, and holds nothing random. */
function isInPattern(before: string, value: string, after: string): boolean {
  if (value.length > REACH) return false;
  if (SURE_PATTERN_SYNTAX.test(value)) return !holdsRandom(value);
  const withEscapes = value + (/^\\[^\s"']*/.exec(after)?.[0] ?? "");
  if (PATTERN_SYNTAX.test(withEscapes)) return !looksRandom(withEscapes.replace(/\\.|[^A-Za-z\d]/g, ""));
  return !/\d/.test(value) && !/[A-Za-z]{12}/.test(value) && SURE_PATTERN_SYNTAX.test(wordAround(before, value, after));
}

/** Whether the URL, connection string or command that holds the value goes to example hosts only. */
function isForExampleHost(before: string, value: string, after: string): boolean {
  const isCommand = /\b(?:curl|wget|mysql\w*|redis-cli|machine) /.test(before);
  const around = isCommand ? before + value + after : wordAround(before, value, after);
  const hosts = [...around.slice(0, 4 * REACH).matchAll(HOST)].map((match) => match[1] ?? match[2] ?? match[3] ?? "");
  return hosts.length > 0 && hosts.every((host) => EXAMPLE_HOST.test(host));
}
