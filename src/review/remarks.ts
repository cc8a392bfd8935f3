// What the words around a reviewer's JSON mean. Only wording that is known here vouches for the code, so a remark that
// this file does not understand costs a second ask, never a false pass.

const ALL_CLEAR = new RegExp(
  [
    "(?:\\bno|(?:did|do)(?: not|n't) (?:find|see) any) (?:(?:serious|real|obvious|significant|major|new|blocking|security) )?" +
      "(?:findings?|defects?|issues?|bugs?|problems?|concerns?)\\b",
    "\\bnothing (?:to report|wrong)\\b",
    "\\b(?:looks?|is|all) (?:good|fine|sound|correct|clean|clear)(?: to me)?\\b",
    "\\blgtm\\b",
    "(?:замечаний|проблем|ошибок|дефектов) (?:нет|не (?:найдено|обнаружено|нашел|нашёл))",
    "(?:没有|未)(?:发现)?(?:任何)?(?:问题|缺陷)",
  ].join("|"),
  "gi",
);

/** No sentence made of these alone can deny, doubt or name a defect. */
const NEUTRAL_WORDS = new Set(
  `i i've have has my here here's is are was were there the this these it in of on and a after with as overall
  carefully careful reviewed reviewing checked read found see identified detected review answer result results
  change changes diff code patch file files commit everything json summary verdict status note notes comment message
  pass passed ok approve approved clean true thanks bye
  я в изменениях изменения коде код проверил ответ
  我 已 审 查 检 了 此 该 代 码 更 改 变`.split(/\s+/),
);

/** An empty list in the wrong form, without its white space and quotation marks. */
const EMPTY = /^(?:\{\}|\{?\w+:(?:\[\]|null|none)\}?)$/i;

/** Whether words beside an empty list leave it standing: an all-clear, a lead-in such as "My answer:", or none. */
export function isHarmless(remarks: string): boolean {
  const rest = remarks.replaceAll("’", "'").replace(ALL_CLEAR, " ").toLowerCase();
  const words = rest.match(/\p{sc=Han}|[?？]|[\p{L}\d]+(?:'\p{L}+)?/gu) ?? [];
  return words.every((word) => NEUTRAL_WORDS.has(word));
}

/** Whether a reply in the wrong form says that nothing is wrong, and nothing else. Only after such a reply does a bare empty list count. */
export function givesAllClear(reply: string): boolean {
  if (EMPTY.test(reply.replace(/```(?:json)?|["'\s]/g, ""))) return true;
  return reply.replaceAll("’", "'").search(ALL_CLEAR) >= 0 && isHarmless(reply);
}

const CANNOT =
  "(?:\\b(?:unable|not able|failed|refuse|decline) to|\\b(?:can|could|did|do|have|was|wo)(?: ?not|n?'t)(?: able to)?)";
/** "The code that calls this" is no part of what was to be reviewed, so a code or file counts only as the whole. */
const SUBJECT =
  "(?:the |this |that |any |your |a |all of the )?(?:(?:full|whole|entire|actual|provided|attached) )?" +
  "(?:(?:diff|changes?|patch|pull request|commit|attachment)\\b(?! (?:that|which|to|of)\\b)|" +
  '(?:code|files?|content|input)(?= ?(?:[.,;:!\\n"]|$|provided|you |under review|because|so\\b)))';

const ADMISSION = new RegExp(
  [
    `${CANNOT} (?:\\w+ly )?(?:read|see|seen|access|open|view|load|parse|receive[d]?|look(?:ed)? at|inspect|examine|analy[sz]e|review(?:ed)?|have access to) ${SUBJECT}`,
    `${CANNOT} (?:review|help with|assist with|(?:complete|perform|do) (?:the|this|a) review)(?: (?:it|this|that))? ?(?:[.,;:!\\n"]|$)`,
    `${CANNOT} (?:check|verify) (?:it|th(?:is|at|e|ese) findings?)(?= ?(?:[.,;:!\\n"]|$))`,
    "\\b(?:the |this )(?:diff|patch|attachment) (?:is|was|seems|appears)(?: to be)? (?:empty|missing|truncated|cut off|unreadable|unavailable|too (?:large|long|big)|not (?:provided|included|attached|shown|available))",
    "\\b(?:diff|patch|changes?|code) could(?: not|n't) be (?:read|reviewed|accessed|opened|loaded)",
    "\\bno (?:diff|patch|code|changes?) (?:was|were|is|has been) (?:provided|included|attached|shown|given)",
    "\\b(?:without (?:reading|seeing|looking at)|no access to) (?:the|this) (?:diff|change|patch)",
    '"(?:reviewed|completed?|success)"\\s*:\\s*false',
    "не (?:смог|смогла|могу|удалось) (?:прочитать|прочесть|открыть|увидеть|просмотреть|проверить) (?:diff|дифф|изменени|код|файл)",
    "(?:无法|未能|不能)(?:读取|查看|访问|审查)(?:该|此)?(?:diff|差异|变更|更改|代码|文件)",
  ].join("|"),
  "i",
);

/** Whether the words say that the change was not read. This only takes trust away: `isHarmless` is what grants it. */
export function admitsNotLooking(remarks: string): boolean {
  return ADMISSION.test(remarks.replaceAll("’", "'"));
}
