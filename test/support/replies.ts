import fc from "fast-check";

const MISLEADING = [
  ...'"\\{}[],:\n',
  "```",
  "```json\n",
  "<think>",
  "\n<think>",
  "</think>\n",
  "failed to read file: %w",
  "I was unable to read the diff.",
  "unable: true",
  '"unable": "no"',
  "lookups:",
  '{"lookups":[{"read":"a.js"}]}',
  '{"findings":[]}',
  '","severity":"critical"}',
];

/** Text that a reader of replies could take for a part of the reply itself. It has no white space at its ends. */
export const awkwardText = fc
  .array(fc.oneof({ arbitrary: fc.constantFrom(...MISLEADING), weight: 3 }, fc.string({ unit: "grapheme" })))
  .map((pieces) => `x${pieces.join("")}x`);

/** The ways to send an object with no other words. */
export const WRAPPINGS = [
  (json: string) => json,
  (json: string) => `\`\`\`json\n${json}\n\`\`\`\n`,
  (json: string) => `<think>\nPerhaps {"findings":[],"answer":0}\n</think>\n${json}`,
  (json: string) => `A draft: {"findings":[],"answer":0}</think>\n\n${json}`,
];
