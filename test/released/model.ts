// The model of these tests, as a custom command: `scripted-model NAME` reads a prompt and prints an answer.
// It goes by the task and the code in the prompt, not by Consilium's own wording, which may change.
import { appendFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export const DISCOUNT = {
  file: "cart.js",
  line: 1,
  quote: "export const due = (total, discount) => total - discount - discount;",
  severity: "high",
  claim: "The discount is subtracted twice from the total",
  fix: "Subtract it once",
};
export const ROUNDING = {
  file: "cart.js",
  line: 30,
  quote: "export const cents = (amount) => Math.round(amount * 100);",
  severity: "medium",
  claim: "Rounding loses half a cent on every amount",
};
export const ADMIN = {
  file: "login.js",
  line: 1,
  quote: 'export const isAdmin = (user) => (user.role = "admin");',
  severity: "critical",
  claim: "The assignment makes every user an admin",
};
const INVENTED = { file: "session.js", line: 4, quote: "cookie.secure = false;", severity: "low", claim: "No TLS" };

/** It cannot be counted, so it gets a second ask. */
export const PROSE = "Line 1 of the cart has a bug, since the discount comes off two times.";

/** A task or a focus that has these words makes `arch` and the chair read the project first. */
export const CURIOUS = "Mind the traffic";
/** A line of each file that they read, a round for each. */
export const LOOKED_UP = { "notes.md": "900 requests a second", "host.md": "It suits the host best" };

export const ballot = (option: string, member: string) =>
  [
    `## RECOMMENDATION\n${option}\nIt suits ${member} best.`,
    "## TOP RISK\nAn outage of the session store logs every user out.",
    "## WHAT WOULD CHANGE YOUR MIND\nA load test.",
    "## DISQUALIFIER\nNone",
  ].join("\n\n");

function review(name: string, wholePrompt: string) {
  // The list of earlier findings quotes code that may be gone.
  const prompt = wholePrompt.replace(/^\{"id":.*/gm, "");
  const findings = [];
  if (prompt.includes(DISCOUNT.quote)) {
    if (name === "ux" && !prompt.includes(PROSE)) return PROSE;
    if (name === "arch") findings.push(DISCOUNT);
    if (name === "ux") findings.push({ ...DISCOUNT, claim: "The total has the discount subtracted twice" });
  }
  if (name === "arch" && prompt.includes(ROUNDING.quote)) findings.push(ROUNDING);
  if (name === "sec" && prompt.includes(ADMIN.quote)) findings.push(ADMIN, INVENTED);
  return JSON.stringify({ findings });
}

function rulings(prompt: string) {
  const checks = [...prompt.matchAll(/^\{"id":"(\w+)".*/gm)].map(([finding, id]) =>
    finding.includes(ROUNDING.claim)
      ? {
          id,
          verdict: "reject",
          reason: "Amounts are whole cents already",
          evidence: { file: ROUNDING.file, quote: "export const item27 =" },
        }
      : { id, verdict: "confirm", reason: "The line assigns where it should compare" },
  );
  return JSON.stringify({ checks });
}

function nextLookup(name: string, prompt: string) {
  if (!prompt.includes(CURIOUS)) return undefined;
  const hasTheQuestion = prompt.includes(DISCOUNT.quote) || prompt.includes("rate limiter");
  const isCheck = name === "chair" && prompt.includes(ADMIN.claim);
  if (!isCheck && !(name === "arch" && hasTheQuestion)) return undefined;
  return Object.keys(LOOKED_UP).find((file) => !prompt.includes(LOOKED_UP[file]));
}

function answer(name: string, prompt: string) {
  const read = nextLookup(name, prompt);
  if (read) return JSON.stringify({ lookups: [{ read }] });
  if (prompt.includes('"same"') && !prompt.includes('"checks"'))
    return JSON.stringify({ reason: "Both are about the discount", same: [1] });
  if (prompt.includes("ten times the traffic")) return `Shard the counters, says ${name}.`;
  if (prompt.includes("rate limiter")) return `Use a token bucket, says ${name}.`;
  if (prompt.includes("Session storage")) {
    return name === "chair" ? "The camps part on revocation." : ballot(name === "arch" ? "JWT" : "Redis", name);
  }
  return name === "chair" ? rulings(prompt) : review(name, prompt);
}

if (import.meta.main) {
  const [name, prompt] = [process.argv[2], await Bun.stdin.text()];
  appendFileSync(join(homedir(), "calls.jsonl"), `${JSON.stringify({ name, prompt })}\n`);
  if (name === "broken") {
    console.error("429 Too Many Requests");
    process.exit(1);
  }
  // By name, the text of the prompts that it never answers.
  const stallsOn = JSON.parse(process.env.MODEL_STALLS ?? "{}")[name];
  if (stallsOn !== undefined && prompt.includes(stallsOn)) await Bun.sleep(600_000);
  console.log(answer(name, prompt));
}
