// The accounting of advice. Code numbers the experts' points, and reads which of them the chair's answer rests on.

import * as v from "valibot";
import { mapOutsideCode, type Passage, splitMarkdown } from "../document/passages.ts";
import { gistOf } from "../platform/text.ts";

const PointSchema = v.object({ id: v.string(), agent: v.string(), text: v.string(), used: v.boolean() });

export const AdviceSchema = v.object({
  /** Each expert's opening words. No chair can change them. */
  positions: v.array(v.object({ agent: v.string(), text: v.string() })),
  /** Each paragraph and list item of the experts' answers. */
  points: v.array(PointSchema),
  /** The final answer, passage by passage, with the ids of the points behind each. */
  statements: v.array(v.object({ text: v.string(), points: v.array(v.string()) })),
  /** The steps that the answer ends with. */
  actions: v.array(v.string()),
  /** The chair could not revise, so the answer is the one that it gave alone. */
  isFirstAnswer: v.optional(v.boolean()),
});

export type Advice = v.InferOutput<typeof AdviceSchema>;
export type Point = v.InferOutput<typeof PointSchema>;

interface Said {
  agent: string;
  text: string;
}

/** The first expert's points are a1, a2 and so on, and the second's b1. */
export function numberPoints(answers: Said[]): Point[] {
  return answers.flatMap(({ agent, text }, expert) =>
    splitMarkdown(text).map(({ text }, at) => ({ id: `${lettersOf(expert)}${at + 1}`, agent, text, used: false })),
  );
}

function lettersOf(index: number): string {
  const letter = String.fromCharCode(97 + (index % 26));
  return index < 26 ? letter : lettersOf(Math.floor(index / 26) - 1) + letter;
}

export function positionOf({ agent, text }: Said): Advice["positions"][number] {
  const [first, second] = splitMarkdown(text).map(({ body }) => body);
  // "My recommendation:" says nothing without what follows it.
  const isLeadIn = first !== undefined && /[:：][*_]*$/.test(first);
  return { agent, text: gistOf(isLeadIn && second ? `${first} ${second}` : (first ?? text)) };
}

/** The last numbered list of an answer. The chair is told to end with the steps. */
export function stepsIn(passages: Passage[]): Passage[] {
  const last = passages.filter(({ list }) => list?.isNumbered).at(-1);
  return last ? passages.filter(({ list }) => list === last.list) : [];
}

export function actionsIn(answer: string): string[] {
  return stepsIn(splitMarkdown(answer)).map(({ body }) => body);
}

const ID = "[a-z]{1,3}\\d{1,4}";
const ID_OR_RANGE = `${ID}(?: ?[-–] ?[a-z]{0,3}\\d{1,4})?`;
/** `[a2, c5]` with the space before it, and not the label of a link. */
const MARK = new RegExp(`[ \\t]?\\[ ?(${ID_OR_RANGE}(?:(?:[,;，、] ?| )${ID_OR_RANGE})*) ?\\](?!\\()`, "gi");
const STATEMENT_END = /^[ \t]*(?:[.!?:|[\n。！？]|$)/;

export interface Accounted extends Pick<Advice, "points" | "statements"> {
  /** Without marks. */
  text: string;
  /** Ids that the chair gave, and that no point has. */
  unknown: string[];
}

/**
 * Takes the marks out of the chair's answer, though never out of code. `sources` is all that the chair read:
 * brackets that stand there too, as in `[v2]` or `regs[a0]`, are the subject's own and stay. Those in
 * capitals or joined to a word, as in `cell [B2]` or `hashes[h1]`, are marks only if they name a point and end a statement.
 */
export function account(answer: string, points: Point[], sources: string): Accounted {
  const known = new Set(points.map(({ id }) => id));
  const unknown = new Set<string>();

  function withoutMarks(text: string, onId: (id: string) => void = () => {}): string {
    return mapOutsideCode(text, (prose) =>
      prose.replace(MARK, (mark: string, list: string, at: number) => {
        const ids = idsIn(list, known);
        const wordBefore = mark.startsWith("[") ? (/\w*$/.exec(prose.slice(Math.max(0, at - 40), at))?.[0] ?? "") : "";
        const namesPoint = ids.some((id) => known.has(id));
        if ((wordBefore !== "" || !namesPoint) && sources.includes(wordBefore + mark.trim())) return mark;
        const isInAskedForm = wordBefore === "" && list === list.toLowerCase();
        if (!isInAskedForm && !(namesPoint && STATEMENT_END.test(prose.slice(at + mark.length)))) return mark;
        for (const id of ids) onId(id);
        return "";
      }),
    );
  }

  const statements = splitMarkdown(answer).map((passage) => {
    const ids = new Set<string>();
    const text = withoutMarks(passage.text, (id) => (known.has(id) ? ids : unknown).add(id));
    return { text, points: [...ids] };
  });
  const used = new Set(statements.flatMap((statement) => statement.points));
  return {
    text: withoutMarks(answer).trim(),
    statements,
    points: points.map((point) => ({ ...point, used: used.has(point.id) })),
    unknown: [...unknown],
  };
}

/** `a2-a4` and `a2-4` are three ids. */
function idsIn(list: string, known: Set<string>): string[] {
  const items = list.toLowerCase().matchAll(/([a-z]+)(\d+)(?: ?[-–] ?([a-z]*)(\d+))?/g);
  return [...items].flatMap(([, letters = "", from = "", toLetters, to]) => {
    if (to === undefined) return [letters + from];
    const ends = [letters + from, (toLetters || letters) + to];
    const isBetween = (id: string): boolean => {
      const number = Number(id.slice(letters.length));
      return id.startsWith(letters) && number > Number(from) && number < Number(to);
    };
    return toLetters && toLetters !== letters ? ends : [...ends, ...[...known].filter(isBetween)];
  });
}

/** For text that is still arriving, where nothing can be counted yet. */
export function hideMarks(text: string): string {
  return mapOutsideCode(text, (prose) => prose.replace(MARK, ""));
}
