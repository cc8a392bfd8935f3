// Remakes docs/images/report.png from the scripted review that the tests use. Needs Chromium on PATH.
import { join } from "node:path";
import { renderHtmlReport } from "../src/frontends/shared/reports.ts";
import { launchChromium } from "../test/browser/chromium.ts";
import { LATER_REVIEW } from "../test/report/samples.ts";
import { ROOT } from "./tools.ts";

const WIDTH = 900;

await using browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: WIDTH, height: 1200 } });
await page.setContent(renderHtmlReport(LATER_REVIEW, { title: `${LATER_REVIEW.task} (a scripted run)` }));
const last = await page.locator("#finding-2").boundingBox();
if (!last) throw new Error("The page has no second finding");
const clip = { x: 0, y: 0, width: WIDTH, height: last.y + last.height + 10 };
await page.screenshot({ path: join(ROOT, "docs/images/report.png"), clip });
