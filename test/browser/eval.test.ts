import { expect, test } from "bun:test";
import axe from "axe-core";
import { renderEvalPage } from "../../src/eval/page.ts";
import { sampleEval } from "../eval/samples.ts";
import { launchChromium } from "./chromium.ts";

test("an eval's page plots and lists its members, keeps outside text as text, and is accessible", async () => {
  const text = '<img src="x"><script>1</script>';
  const members = { dear: [0.4, "xxx-x"], left: [0.05, "xx--!"], right: [0.06, "--xxx"], [text]: [null, "x----"] };
  await using browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 400, height: 800 } });
  await page.setContent(renderEvalPage(sampleEval(members, { text })));

  expect(await page.locator(".point text").allTextContents()).toEqual([
    "left",
    "right",
    "Cheapest council",
    "dear",
    "Council",
  ]);
  expect(await page.locator("#cases tbody td").count()).toBe(20);
  await page.locator("#cases summary").first().click();
  expect(await page.locator("#cases details p:visible").textContent()).toBe(`It drops a row${text}`);
  expect(await page.locator("img, script").count()).toBe(0);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(400);
  await page.evaluate(axe.source);
  expect(await page.evaluate(async () => (await axe.run()).violations.map(({ id }) => id))).toEqual([]);
});
