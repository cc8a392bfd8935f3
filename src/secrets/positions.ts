// Passwords that have no name: a flag of a known program, a place in an address, or a column of a known file.
import { looksLikePassword, looksRandom } from "./randomness.ts";
import { matchesIn, type SecretSpan } from "./span.ts";

const PASSWORD_FLAGS: Record<string, RegExp> = {
  p: /\b(?:mysql\w*|mariadb[\w-]*|mongo\w*|sshpass|login|7za?)\s/,
  P: /\b(?:sqlcmd|bcp|(?:un)?zip|mosquitto_\w+|ipmitool)\s/,
  a: /\bredis-cli\s/,
  w: /\bldap\w+\s/,
};
const LONGEST_COMMAND = 200;

const FLAG = /\s-([pPaw]) ?["']?([^\s"'`]{8,})/g;
const USER_AND_PASSWORD =
  /\s(?:-[A-Za-z]{0,4}[uUa]|--(?:proxy-)?user|--auth)[ =]?["']?[\w.@$%{}+\\-]{0,100}:([^\s"'`]{8,})/g;

/** An address without a scheme: Go's `user:password@tcp(host)`, Oracle's `user/password@host`. */
const BEFORE_HOST =
  /[\s"'`=](?!(?:mailto|sips?|cid|xmpp|npm):)[\w.-]{1,32}(?::|(?<=(?:sqlplus|(?:im|ex)pdp|connect) [\w.-]{1,32})\/)([^\s"'`:/]{8,128})(?=@(?!sha\d)[A-Za-z(])/g;

const FILES: [path: RegExp, password: RegExp][] = [
  [/pgpass(?:\.conf)?$/, /^(?!#)(?:[^:\n]{1,255}:){4}([^\r\n]+)/gm],
  [/(?:^|\/)[._]?netrc$/, /\bpassword[ \t]+(\S+)/g],
];

export function findByPosition(text: string, path = ""): SecretSpan[] {
  const flags = [...matchesIn(text, FLAG)].filter(({ 1: flag = "", index }) => {
    const before = text.slice(Math.max(0, index - LONGEST_COMMAND), index + 1).replaceAll("\\\n", " ");
    return PASSWORD_FLAGS[flag]?.test(before.split(/\n|&&|; |\| /).at(-1) ?? "");
  });
  const inCommands = [...flags, ...matchesIn(text, USER_AND_PASSWORD)].filter((match) =>
    [looksRandom, looksLikePassword].some((looks) => looks(match.at(-1) ?? "")),
  );
  const inAddresses = [...text.matchAll(BEFORE_HOST)].filter(({ 1: value = "" }) => looksRandom(value));
  const inFiles = FILES.flatMap(([name, password]) => (name.test(path) ? [...text.matchAll(password)] : []));
  return [...inCommands, ...inAddresses, ...inFiles].map((match) => {
    const value = match.at(-1) ?? "";
    const end = match.index + match[0].length;
    return { start: end - value.length, end, rule: "credential", certain: looksRandom(value) };
  });
}
