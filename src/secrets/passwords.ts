// Passwords that people choose. They are not random, so the less one stands out, the more its place has to say:
// - `sunshine` is masked where only a password can stand;
// - `sunshine42` also anywhere shortly after a word such as "password" or "login";
// - `Sunshine42!` everywhere.

import { meaningOf, PASSWORD_WORD } from "./names.ts";
import { looksRandom, NO_LITERAL } from "./randomness.ts";
import { isCodeFile, isTestFile } from "./secret-files.ts";
import { lineBefore, matchAt, matchesIn, type SecretSpan, spanOf } from "./spans.ts";

const { raw } = String;

const IS = raw`(?:is|was|to|ist|lautet|est|es|é|è|jest|[—–-]|by)(?: now| still)?:?`;
const OF_WHAT = raw` (?:for|of|on|to|für|de|du|del|do|da|pour|para|per|voor|от|для|к) [^\n:=]{1,40}?(?=:| ${IS} )`;
const JOINT = raw`:-|\*{0,2} {0,24}(?:[?:]?=|[:：是为は])\*{0,2} {0,24}| ${IS}(?: :)? |[ \t]{1,24}`;
const QUOTED = raw`["'\x60“«「]([^\n"'\x60”»」]{3,200})(?=["'\x60”»」])`;
const BARE = raw`(?:\*\*)?([^\s"'\x60<>;,，。]{3,200})`;
/** What follows the name in a setting or a sentence, as `DB_PASS=…` and `the password for the database is …` are, in any language. */
const STATED = new RegExp(raw`(?:${OF_WHAT}|["'](?=:))?(${JOINT})(?:${QUOTED}|${BARE})`, "iy");
/** A call, an index, a member or a variable. */
export const EXPRESSION =
  /^(?:\*?\))?[\w$%&*!@.:-]*[([{]|^[$&*@!]+[A-Za-z_]+[\w.]{0,3}$|^(?:self|this)\.|^(?:[A-Za-z_]{2,16}\.){1,4}[A-Za-z_]{2,16}$/;
export const PASS_AS_VERB = /(?:^|\s)[Pp]ass(?:es)? [^:=]*$/;
/** Words that describe a password or its field: a type, a keyword, or an English participle or adjective. */
const DESCRIPTION =
  /^(?:str(?:ing)?|text|bool(?:ean)?|bytes|u?int\d.*|true|false|null|nil|none|yes|off|file|hash|input|field|prompt|reset|auth|here|wrong|empty|weak|set|not|[a-z]{2,9}(?:ed|ing|ble|nal|ect|lid|ion))$/i;
/** The start of a line that has come to a comment or a string. */
const IN_TEXT = /(?:^|\s)(?:#|\/\/|\/?\*|--) |^[^"']*["'][^"']*$/;

const PAUSE = /^(?:\r?\n|$|[。，]|;(?!\S)|, \w| +[#(|—–-])/;
/** The start of a line such as `ENV DB_PASS …` or `requirepass …`, where only a space follows the name. */
const DIRECTIVE = /^[\s+-]*(?:[A-Z]\w*[A-Z]\w* |(?:machine|login|user\w*|setx?|enable|nmcli) .*)?[\w.-]*$/;

const PASSWORD = new RegExp(raw`(?<![a-z])(?:${PASSWORD_WORD})s?(?![a-z])`, "i");
const SURE_NAME = new RegExp(raw`${PASSWORD_WORD}|secret|identified|[a-z_-]key|(?:api|auth|access)[_-]?token`, "i");
const REACH = { line: 100, command: 200, table: 300 };

/** `names` are the words of the text that may end a secret's name. */
export function findPasswords(text: string, path: string, names: RegExpExecArray[]): SecretSpan[] {
  const isCode = isCodeFile(path);
  return [
    ...findStated(text, names, isCode),
    ...findByPlace(text, path),
    ...(isCode ? [] : findInColumns(text)),
    ...findMadeUp(text, isCode),
  ];
}

/** Whether a value that stands in a password's place is one. `before` holds its name. */
export function canBePassword(value: string, before: string): boolean {
  // Code between two strings, a path, a constant or a description.
  if (/^[^\p{L}\d!@#$*_]|[\s:=(]$|^[A-Z]+(?:_[A-Z]+)+$/u.test(value)) return false;
  if (NO_LITERAL.test(value) || DESCRIPTION.test(value) || value.length < 5) return false;
  // A field's name, or a message such as "Enter it twice".
  if (lettersOf(before).includes(lettersOf(value)) && /^[\p{L} _.-]+$/u.test(value)) return false;
  if (/^\p{Lu}\p{Ll}* \D*$|(?: .*){6}/u.test(value) && !/phrase|psk/i.test(before)) return false;
  // Parsers have tokens too, and "auth" is as often the name of a method.
  return SURE_NAME.test(before) || (/^\S{6,}$/.test(value) && /\d/.test(value) && !TECHNICAL.test(value));
}

const lettersOf = (text: string): string => text.toLowerCase().replace(/[^\p{L}\d]/gu, "");

/** So long and varied a value blocks where it is assigned to a secret's name, even in a test. */
export function isLongAndAssigned(value: string, before: string): boolean {
  const isInWords = /^(?:[a-z]+\d{0,3}[-_./:]){2,}[a-z]+\d{0,3}$/i.test(value);
  const isVaried = new Set(value).size >= 12 && (/\d/.test(value) || looksRandom(value));
  if (isInWords || !isVaried || value.length < 20 || /\s/.test(value)) return false;
  return /(?:key|secret|token|pass\w*)\W{0,3}[:=]\W{0,10}$/i.test(before) && !/:\/\/\S*$/.test(before);
}

function* findStated(text: string, names: RegExpExecArray[], isCode: boolean): Generator<SecretSpan> {
  let done = 0;
  for (const { 0: ending, index } of names) {
    if (index < done) continue;
    STATED.lastIndex = index + ending.length;
    const [, joint = "", quoted, bare = ""] = STATED.exec(text) ?? [];
    if (!joint) continue;
    const end = STATED.lastIndex;
    const line = lineBefore(text, index, REACH.line);
    if (isCode && !quoted && !IN_TEXT.test(line)) continue;
    const name = line.split(/[^\w.-]/).at(-1) + ending;
    const isKeyVariable = name.endsWith("_KEY") && joint === "=";
    if (!isKeyVariable && !PASSWORD.test(name) && meaningOf(name) !== "secret") continue;
    // The next setting of a query may follow a bare value, or punctuation.
    const [value = ""] = quoted ? [quoted] : bare.split(/&[A-Za-z][\w.-]{1,32}=|[.)}\\]+$|\*\*/);
    // Outside code, a setting that is called a token is a credential.
    const isOwnLine = !isCode && /^\s*(?:export )?[\w.-]*$/.test(line) && /[:=]/.test(joint);
    if (EXPRESSION.test(bare) || !canBePassword(value, isOwnLine ? `secret ${name}` : name)) continue;
    if (PASS_AS_VERB.test(name + joint) && !/\d/.test(value)) continue;

    const after = text.slice(end, end + 4);
    const isSetting = /^:?=$|^:-?$/.test(joint) && !bare.endsWith(")") && !/^,\s/.test(after);
    const isFlag = name.startsWith("-");
    const isNamed = joint.trim() !== "" || (!isCode && DIRECTIVE.test(line));
    // In a sentence, a plain word is the password only if a pause follows it.
    const standsOut = quoted !== undefined || PAUSE.test(after) || /\d|[.*]$/.test(bare);
    if (!isSetting && !isFlag && !(isNamed && standsOut)) continue;
    const start = end - (quoted ?? bare).length;
    done = start + value.length;
    yield { start, end: done, rule: "credential", certain: isLongAndAssigned(value, line + ending + joint) };
  }
}

const LOGIN_CALL = /(?:auth(?!or)\w*|credentials?|login|connect(?:ion)?|wifi\.\w+|sequelize)[ =:]{0,3}[([][^()]*$/i;
/** Programs, each with the flag that takes its password. */
const PASSWORD_FLAG = new RegExp(
  [
    raw`\b(?:mysql\w*|mariadb[\w-]*|7za?) .*-p(?! )`,
    raw`\b(?:mongo\w*|sshpass|login|twine) .*-p`,
    raw`\b(?:sqlcmd|bcp|(?:un)?zip|mosquitto_\w+|ipmitool) .*-P`,
    raw`\bredis-cli .*-a|\bldap\w+ .*-w`,
  ]
    .map((command) => raw`(?:${command}) ?["']?$`)
    .join("|"),
);
const USER_OF_ADDRESS = /[\s"'`=](?!(?:mailto|sips?|cid|xmpp|npm):)[\w.-]{1,32}:$/;
const SETTINGS = /\.(?:ya?ml|ini|cfg|conf|cnf|properties)$/;

/** Places where only a password can stand. `command` is what must come before, and `file` where. */
const PLACES: { place: RegExp; command?: RegExp; file?: RegExp; isRandom?: true }[] = [
  { place: / -[pPaw] ?["']?([^\s"'`]{4,})/g, command: PASSWORD_FLAG },
  { place: / (?:-[A-Za-z]{0,4}[uUa]|--(?:proxy-)?user|--auth)[ =]?["']?[\w.@$%{}+\\-]{0,100}:(?!\/\/)([^\s"'`]{6,})/g },
  { place: /:([^\s"'`:]{4,100})(?=@(?:tcp|unix)\(|["']? ?\| ?(?:sudo )?chpasswd)/g },
  { place: /:([^\s"'`:/]{8,128})(?=@(?!sha\d)[A-Za-z])/g, command: USER_OF_ADDRESS, isRandom: true },
  { place: /echo ["']?([^\s"'`:]{4,100})(?=["']? ?\|[^\n|]{0,100}(?:-stdin|sudo -S))/g },
  { place: /(?:sqlplus|(?:im|ex)pdp) [\w.-]{1,32}\/([^\s"'`@]{4,})/g },
  // The argument after a user's name, or a network's.
  { place: /["'][\w.@-]{1,64}["'], ?["']([^\s"'./]{6,})(?=["'])/g, command: LOGIN_CALL },
  { place: /(?:SecureString (?:-String )?["']|htpasswd -\w*b\w* \S+ \S+ ["']?|net user \S+ |-U \w+%)([^\s"'/]{5,})/g },
  { place: /(?:[Pp]ass(?:word|phrase)["']\]?["']?\)\)?\.(?:type|fill|send_?[kK]eys)\(["'])([^\n"']{5,})/g },
  {
    place: new RegExp(
      raw`(?:${PASSWORD_WORD})(?: ?= ?|: (?:&\w+ )?|\n.{0,40}value: )([^\s"'#!|>$[{~&*][^\r\n#]{3,200}[^\s#])`,
      "gi",
    ),
    file: SETTINGS,
  },
  { place: /\bpassword[ \t]+(\S+)/g, file: /netrc$/ },
  { place: /^(?!#)(?:[^:\n]{1,255}:){4}([^\r\n]+)/gm, file: /pgpass(?:\.conf)?$/ },
];

function* findByPlace(text: string, path: string): Generator<SecretSpan> {
  for (const { place, command, file, isRandom } of PLACES) {
    if (file && !file.test(path)) continue;
    for (const match of matchesIn(text, place)) {
      const value = match.at(-1) ?? "";
      if (isRandom && !looksRandom(value)) continue;
      const span = spanOf(match, "credential", file !== SETTINGS && !isTestFile(path) && looksRandom(value));
      const lines = text.slice(Math.max(0, span.start - REACH.command), span.start).replaceAll("\\\n", " ");
      const own = lines.split(/\n|&&|; |\| /).at(-1) ?? "";
      if (command && !command.test(own)) continue;
      if (file === SETTINGS && !canBePassword(value, "password")) continue;
      yield span;
    }
  }
}

/** The heading of a column in CSV, in Markdown or in an `INSERT`, with the separator before it. */
const COLUMN = /([,|(\t]) ?["`]?(?:[Pp]assword|PASSWORD|passwd|pwd)["`]? *(?=[,|\t\r\n)])/g;
const REST_OF_HEADING = /[\w ,|\t"`-]{0,300}(?:\)\s*VALUES\s*|\r?\n)/iy;
const CELL = /^[\s("'`]*([^\s"'`()]{5,})(?=["'`]|\s*$)/;

function* findInColumns(text: string): Generator<SecretSpan> {
  let done = 0;
  for (const { 0: heading, 1: mark = "", index } of text.matchAll(COLUMN)) {
    const rest = matchAt(REST_OF_HEADING, text, index + heading.length);
    if (index < done || !rest) continue;
    const separator = mark === "(" ? "," : mark;
    const earlier = lineBefore(text, index + 1, REACH.table).replace(/^.*\(/, "");
    const column = earlier.split(separator).length - 1;
    const width = (earlier + rest).split(separator).length;
    done = index + heading.length + rest.length;
    for (let row = matchAt(/.+\r?\n?/y, text, done); row; row = matchAt(/.+\r?\n?/y, text, done)) {
      const cells = row.replace(/\),\s*$/, "").split(separator);
      if (cells.length !== width) break;
      const cellStart = done + cells.slice(0, column).reduce((length, cell) => length + cell.length + 1, 0);
      const [opening = "", value = ""] = CELL.exec(cells[column] ?? "") ?? [];
      const end = cellStart + opening.length;
      if (canBePassword(value, "password"))
        yield { start: end - value.length, end, rule: "credential", certain: false };
      done += row.length;
    }
  }
}

/** The part of a word from its first digit or symbol. Few words have one, so the search starts there. */
const MARKED_END = /[\d!#$@*][\w!@#$%^&*+?.\u00c0-\u052f-]{0,64}/g;
const IN_WORD = /[\p{L}\d!@#$%^&*+?_.-]/u;
/** Letters with a number at an end, or with digits and symbols in place of some. */
const MADE_UP =
  /^(?=.{7})(?=.*\p{L}{2})(?:.*\p{L}[-_.]?\d+[!#$@*?]*|\d+\p{L}{4,}|.*\p{Ll}[013-57@$]\p{Ll}.*|.*\d[!#$@*].*)$/u;
/** What a password policy asks for: small and capital letters, a digit and a symbol. */
const BY_POLICY = /^(?=.{8,40}$)(?=.*\p{Ll}{2})(?=.*\p{Lu})(?=.*\d)[^.]*[!@#$&*][^.]*$/u;
/** A size in bits as in `sha256`, a version, a file, an address, an escape, a constant or a variable. */
const TECHNICAL =
  /(?<!\d)(?:8|16|32|64|128|256|384|512|509|1024|2048|4096)(?![\d!])|v\d$|25519|012345|[A-Z]{2}\d$|\.\w|_\D*_\D|[A-Z]_[A-Z]|%[\dA-F]{2}|^0x|^[\p{Lu}\d_-]+$|^[-%$&*@#.]/u;
const TOPIC = new RegExp(
  raw`(?:${PASSWORD_WORD})(?!ed|es|ing)|secret|cred|log[ io]{1,2}n|sign.?in|identified|wi-?fi`,
  "i",
);
/** These are common words, so they count only for a quoted value, or one that ends a command or a pair. */
const LOOSE_TOPIC =
  /auth(?!or)|connect|user(?!.?agent)|admin|root|crypt|openssl|hash\w*\(|key(?![a-z])|sign\(|salt|ssid|smtp|ftp|sql|ldap|token|secure|sequelize|@\w+\.\w/i;

/** Words that stand out by their digits and symbols. */
function* findMadeUp(text: string, isCode: boolean): Generator<SecretSpan> {
  for (const { 0: rest, index } of text.matchAll(MARKED_END)) {
    let start = index;
    while (index - start < 64 && IN_WORD.test(text.charAt(start - 1))) start--;
    const value = text.slice(start, index + rest.length).replace(/[.?]$/, "");
    if (value.length < 7 || TECHNICAL.test(value)) continue;
    const end = start + value.length;
    const isByPolicy = BY_POLICY.test(value);
    if (!isByPolicy && !MADE_UP.test(value)) continue;
    const before = lineBefore(text, start, REACH.line);
    const after = text.slice(end, end + 2);
    // A call, a template, a name, or a part of a path.
    if (/^[(/=[{]|^:\S|^\][{+*]/.test(after) || /(?:[/\\{]|:\/\/[^\s"']*)$/.test(before)) continue;
    const isQuoted = /(?:["'`]|A\[|\[\[)$/.test(before) && /^["'`\\\]]/.test(after);
    if (isCode && !isQuoted && !IN_TEXT.test(before)) continue;
    const standsAlone = isQuoted || (!isCode && /^(?:\r?\n|$|[,;<\t]| \|)/.test(after));
    // In a table, or after `INSERT INTO users (name, password)`, the word stands some lines above.
    const above = text.slice(Math.max(0, start - REACH.table), start);
    const isWordAndNumber = /^\p{Lu}\p{Ll}{3,}\d{2,4}$/u.test(value);
    const isInRow =
      standsAlone && (isWordAndNumber || /(?:[,|;\t:=(>]|^|- )\s*["'`]?$/.test(before)) && PASSWORD.test(above);
    // One digit makes as many names of programs as passwords.
    const standsOut = isWordAndNumber || (standsAlone && /\d\d|[!@#$]/.test(value));
    const around = before + text.slice(end, end + REACH.line).split("\n", 1)[0];
    const isNear = TOPIC.test(before) || (standsOut && (TOPIC.test(around) || LOOSE_TOPIC.test(before)));
    if (isByPolicy || isNear || isInRow) yield { start, end, rule: "credential", certain: false };
  }
}
