const LONGEST = 240;

/** The opening of a model's paragraph as one plain line, for a cell or a list. A cut ends in an ellipsis. */
export function gistOf(markdown: string): string {
  // Items of a list and titles get a mark, or each would run into the next.
  const text = markdown
    .replace(/(?<=[\p{L}\d`)*])[ \t]*\n\s*(?:[-*+]|\d+\.)[ \t]+/gu, "; ")
    .replace(/^[ \t]*(?:[-*+>]|#+|\d+\.)[ \t]+/gm, "")
    .replace(/\*\*(?=\S)([^*\n]+)\*\*/g, "$1")
    .trim()
    .replace(/(?<=[\p{L}\d`)])[ \t]*\n\s*(?=\p{Lu}|\p{sc=Han})/gu, ". ")
    .replace(/\s+/g, " ");
  if (text.length <= LONGEST) return text;
  const opening = text.slice(0, LONGEST);
  const sentences = /^.{40,}(?:[.!?](?= )|[。！？])/.exec(opening)?.[0];
  return `${sentences ?? opening.replace(/ \S{0,20}$|[\ud800-\udbff]$/, "")} …`;
}

/** "None.", "N/A" and their like: the member had nothing to say under a heading. */
export function saysNothing(text: string): boolean {
  return /^[^\p{L}\d]*(?:none|nothing|n\/a|no|нет|无|没有|なし|ninguno|ninguna|nenhum|aucun|keine?|keiner)?[^\p{L}\d]*$/iu.test(
    text,
  );
}
