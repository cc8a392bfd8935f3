// Remakes docs/images/report.png from a second review by the built binary, with scripted models.
// Needs Chromium on PATH.
import { join } from "node:path";
import { launchChromium } from "../test/browser/chromium.ts";
import { reply } from "../test/support/reviews.ts";
import { createScriptedRepository } from "../test/support/scripted.ts";
import { ROOT } from "./tools.ts";

const WIDTH = 1000;

const INJECTION = {
  file: "src/search.ts",
  line: 2,
  quote: "const rows = await db.query(BY_NAME + name);",
  severity: "high",
  claim: "The name goes into the SQL unescaped.",
};
const RACE = {
  file: "src/refund.ts",
  line: 2,
  quote: "if (order.refunded + amount <= order.total) {",
  severity: "high",
  claim: "Two refunds at once both pass the balance check and pay out twice.",
  trigger: "Two requests for one order within a second.",
  fix: "Check and update in one transaction, with the row locked.",
};
const LAST_PAGE = {
  file: "src/search.ts",
  line: 3,
  quote: "const pages = Math.floor(rows.length / PAGE_SIZE);",
  severity: "medium",
  claim: "The last page is dropped when it is not full.",
  trigger: "21 orders at 20 a page.",
  fix: "Use `Math.ceil`.",
};

const REFUND = `export async function refund(order, amount) {
  ${RACE.quote}
    await payments.refund(order.id, amount);
  }
}
`;

function searchWith(...lines: string[]): string {
  return `export async function search(name) {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;
}

await using box = await createScriptedRepository({ "README.md": "# Orders\n" });
const page = join(box.root, "review.html");
const models = ["mock:claude-opus", "mock:gpt-5", "mock:gemini-pro"];

/** Every model raises the `shared` findings, and the first one also its `own`. */
async function review(shared: object[], own: object[] = []): Promise<void> {
  box.server.script = ({ model }) => reply(...shared, ...(model.includes("opus") ? own : []));
  const { code, stderr } = await box.run(["review", "-m", models.join(), "--report-file", page]);
  if (code !== 3) throw new Error(`The review was not blocked: ${stderr}`);
}

box.write(RACE.file, REFUND);
box.write(INJECTION.file, searchWith(INJECTION.quote));
await review([RACE, INJECTION]);
box.write(INJECTION.file, searchWith("const rows = await db.query(BY_NAME, [name]);", LAST_PAGE.quote));
await review([RACE], [LAST_PAGE]);

await using browser = await launchChromium();
const tab = await browser.newPage({ viewport: { width: WIDTH, height: 1200 } });
await tab.setContent(box.read(page));
const last = await tab.locator("#finding-2").boundingBox();
if (!last) throw new Error("The page has no second finding");
const clip = { x: 0, y: 0, width: WIDTH, height: last.y + last.height + 10 };
await tab.screenshot({ path: join(ROOT, "docs/images/report.png"), clip });
