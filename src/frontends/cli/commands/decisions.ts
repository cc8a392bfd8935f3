import { relative } from "node:path";
import { type DecisionRecord, findRecords, recordFolder } from "../../../decide/records.ts";
import { paragraphs } from "../../../platform/prompt.ts";
import { oneLine } from "../../../platform/text.ts";
import { defineCommand } from "../command.ts";
import { log, print, printJson } from "../output.ts";

export const command = defineCommand({
  words: "[query]",
  flags: {
    tag: { type: "list", commas: true, hint: "TAG", description: "Only records with this tag; repeatable" },
    "record-dir": { type: "string", hint: "DIR", description: "The folder of records, if not docs/decisions" },
    json: { type: "boolean", description: "Print JSON" },
  },
  examples: ["consilium decisions", "consilium decisions redis outage", "consilium decisions --tag auth --json"],
  run({ flags, words, cwd }) {
    const folder = recordFolder(cwd, flags["record-dir"]);
    const { records, warnings } = findRecords(folder, words.join(" "), flags.tag);
    for (const warning of warnings) log.warn(warning);
    if (flags.json) printJson(records);
    else if (records.length > 0) print(paragraphs(...records.map((record) => describe(record, cwd))));
    else if (words.length > 0 || flags.tag) print(`No decision record in ${folder} matches.`);
    else print(`There are no decision records in ${folder}. \`consilium decide --record\` writes one.`);
    return 0;
  },
});

function describe({ number, title, verdict, status, date, tags, path }: DecisionRecord, cwd: string): string {
  const facts = [date, status, verdict && `chose ${verdict}`, tags.length > 0 && `tags: ${tags.join(", ")}`];
  const lines = [title, facts.filter(Boolean).join(" · "), relative(cwd, path)].filter(Boolean).map(oneLine);
  return `${String(number).padStart(4, "0")}  ${lines.join("\n      ")}`;
}
