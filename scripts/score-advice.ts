// Measures advice against one model's own answer. Models and judges are reached through files in FOLDER.
//   ask FOLDER HALF     puts each question to the council and to the rival; `file-model.ts next` is the models' side
//   blind FOLDER HALF   writes a page for each judge, with the two answers to each question in a shuffled order
//   score FOLDER HALF   reads the judges' verdicts
// HALF is `tuning` or `report`. The seats are arch, ux, ba, sec, chair and rival.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { paragraphs } from "../src/platform/prompt.ts";
import { digest } from "../src/platform/text.ts";
import { ROOT } from "./root.ts";
import { QUESTIONS, type Question, REPOSITORY_COMMIT } from "./score-advice/questions.ts";

const [action, given = "", half] = process.argv.slice(2);
const folder = resolve(given);
const questions = QUESTIONS.filter((question) => question.half === half);
const JUDGES = [1, 2, 3];
const SIDES = ["council", "rival"] as const;
/** A model that answers through files takes the questions one at a time. */
const TIMEOUT_MS = 3 * 3_600_000;

type Side = (typeof SIDES)[number];

const answerFile = ({ id }: Question, side: Side): string => join(folder, "answers", `${id}.${side}.json`);
const answerOf = (question: Question, side: Side): string =>
  JSON.parse(readFileSync(answerFile(question, side), "utf8")).text;
const judgeFile = (judge: number, ending: string): string => join(folder, "judges", `${half}-${judge}.${ending}`);

async function ask(question: Question): Promise<void> {
  const home = join(folder, "homes", question.id);
  const cwd = join(home, "project");
  mkdirSync(cwd, { recursive: true });
  if (question.isAboutRepository) await Bun.$`git -C ${ROOT} archive ${REPOSITORY_COMMIT} | tar -x -C ${cwd}`;
  await Bun.$`git init -q ${cwd}`;
  if (question.plan) writeFileSync(join(cwd, "plan.md"), `${question.plan}\n`);

  const command = [process.execPath, join(ROOT, "scripts/file-model.ts"), "ask", folder, question.id, "${model}"];
  const config = join(home, "config.json");
  const timeouts = { expert: TIMEOUT_MS, chair: TIMEOUT_MS };
  writeFileSync(config, JSON.stringify({ harnesses: { file: { command } }, timeouts }));
  // The rival may look things up too, so only the council differs.
  const tools = question.isAboutRepository ? "read" : "none";
  const common = ["-c", config, "--tools", tools, "--json"];
  const seats = ["-m", "file:arch,file:ux,file:ba,file:sec", "--chair-model", "file:chair"];
  const args = {
    council: ["run", question.task, ...(question.plan ? ["@plan.md"] : []), ...common, ...seats],
    // Its plan is pasted. Attached, it would have line numbers, which the rival cites and the judges cannot see.
    rival: ["compare", paragraphs(question.task, question.plan), ...common, "-m", "file:rival"],
  };
  const env = { PATH: process.env.PATH, HOME: home };
  mkdirSync(join(folder, "answers"), { recursive: true });
  const unasked = SIDES.filter((side) => !existsSync(answerFile(question, side)));
  await Promise.all(
    unasked.map(async (side) => {
      const result = await Bun.$`${join(ROOT, "dist/consilium")} ${args[side]}`.cwd(cwd).env(env).json();
      const text = side === "rival" ? result.experts[0].text : result.text;
      writeFileSync(answerFile(question, side), JSON.stringify({ ...result, text }));
    }),
  );
}

/** For each question, the judges do not all see the same answer first. */
function orderFor({ id }: Question, judge: number): Side[] {
  const isCouncilFirst = (Number.parseInt(digest(id, 2), 16) + judge) % 2 === 0;
  return isCouncilFirst ? ["council", "rival"] : ["rival", "council"];
}

function blind(judge: number): void {
  const cases = questions.map((question) => {
    const answers = orderFor(question, judge).map(
      (side, at) => `<answer-${"AB"[at]}>\n${answerOf(question, side)}\n</answer-${"AB"[at]}>`,
    );
    return [`<question id="${question.id}">`, question.task, question.plan ?? "", "</question>", ...answers].join("\n");
  });
  const task = `You are an experienced programmer who asked each question below and got two answers. For each question:
1. Say which answer you would rather have got. Weigh what you would do with it, and the effort of reading it.
2. Then list the points that matter most for this question, from either answer or your own knowledge, and mark which \
answers convey each.
Write ${judgeFile(judge, "json")}, as a JSON array of
{"id": "…", "prefer": "A" or "B", "why": "one or two sentences", "points": [{"point": "…", "A": true, "B": false}]}`;
  mkdirSync(join(folder, "judges"), { recursive: true });
  writeFileSync(judgeFile(judge, "md"), [task, ...cases].join("\n\n"));
}

interface Verdict {
  id: string;
  prefer: "A" | "B";
  points: { A: boolean; B: boolean }[];
}

function score(): void {
  const total = { won: 0, votes: 0, points: 0, council: 0, rival: 0, councilWords: 0, rivalWords: 0 };
  console.log("| Question | Judges for the council | Words | The rival's |\n|---|---|---|---|");
  for (const question of questions) {
    let votes = 0;
    for (const judge of JUDGES) {
      const verdicts: Verdict[] = JSON.parse(readFileSync(judgeFile(judge, "json"), "utf8"));
      const verdict = verdicts.find(({ id }) => id === question.id);
      if (!verdict) throw new Error(`Judge ${judge} has no verdict on ${question.id}.`);
      const letterOf = (side: Side) => (orderFor(question, judge)[0] === side ? "A" : "B");
      if (verdict.prefer === letterOf("council")) votes++;
      total.points += verdict.points.length;
      for (const side of SIDES) total[side] += verdict.points.filter((point) => point[letterOf(side)]).length;
    }
    const [words = 0, rivalWords = 0] = SIDES.map((side) => answerOf(question, side).split(/\s+/).length);
    total.votes += votes;
    total.won += Number(votes > JUDGES.length / 2);
    total.councilWords += words;
    total.rivalWords += rivalWords;
    console.log(`| ${question.id} | ${votes} of ${JUDGES.length} | ${words} | ${rivalWords} |`);
  }
  const share = (count: number): string => `${Math.round((100 * count) / total.points)}%`;
  console.log(
    `\nPreferred on ${total.won} of ${questions.length}, in ${total.votes} of ${questions.length * JUDGES.length} verdicts.`,
  );
  console.log(`Of ${total.points} points it conveyed ${share(total.council)}, and the rival ${share(total.rival)}.`);
  console.log(`Its length is ${(total.councilWords / total.rivalWords).toFixed(2)} of the rival's.`);
}

if (questions.length > 0 && action === "ask") await Promise.all(questions.map(ask));
else if (questions.length > 0 && action === "blind") for (const judge of JUDGES) blind(judge);
else if (questions.length > 0 && action === "score") score();
else {
  console.error("Use: ask|blind|score FOLDER tuning|report");
  process.exit(2);
}
