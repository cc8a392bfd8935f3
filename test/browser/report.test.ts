import { afterAll, expect, test } from "bun:test";
import axe from "axe-core";
import { renderHtmlReport } from "../../src/frontends/shared/reports.ts";
import { MARKUP } from "../report/outside-text.ts";
import { ADVICE, DECISION, filledWith, LATER_REVIEW, REVIEW, SAMPLES } from "../report/samples.ts";
import { launchChromium } from "./chromium.ts";

const browser = await launchChromium();
afterAll(() => browser.close());

const ADDRESS = "http://127.0.0.1/report.html";

/** Every request is answered here, so none leaves the browser. */
async function newPage(options = {}) {
  const page = await browser.newPage(options);
  const requests: string[] = [];
  let body = "";
  await page.route("**", (route) => {
    requests.push(route.request().url());
    return route.request().url() === ADDRESS ? route.fulfill({ contentType: "text/html", body }) : route.abort();
  });
  const show = (result) => {
    body = renderHtmlReport(result);
    return page.goto(ADDRESS);
  };
  return Object.assign(page, { show, asked: requests });
}

const shownFindings = (page) => page.locator(".claim:visible .badge").allTextContents();

test("without JavaScript, the filters work by mouse and keyboard, and print shows everything", async () => {
  await using page = await newPage({ javaScriptEnabled: false });
  await page.show(REVIEW);
  expect(await page.locator("h2").first().textContent()).toBe("Blocked");
  expect(await shownFindings(page)).toEqual(["Critical", "High", "Medium", "Low"]);

  await page.getByRole("radio", { name: "Several experts" }).check();
  expect(await shownFindings(page)).toEqual(["Critical", "High"]);
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  expect(await shownFindings(page)).toEqual(["High"]);

  const answers = page.locator(".answer pre:visible");
  expect(await answers.count()).toBe(0);
  await page.locator(".answer summary").first().press("Enter");
  expect(await answers.count()).toBe(1);

  await page.emulateMedia({ media: "print", colorScheme: "dark" });
  expect(await shownFindings(page)).toHaveLength(4);
  expect(await page.locator("nav").isVisible()).toBe(false);
  expect(await page.locator("main").innerText()).toContain("The refund check races.");
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(255, 255, 255)");
});

test("the grid says who raised what, and the timeline draws each attempt to scale", async () => {
  await using page = await newPage();
  await page.show(REVIEW);
  const marks = await page
    .locator("#grid tbody tr:nth-child(2) td")
    .evaluateAll((cells) => cells.map((cell) => cell.firstElementChild?.ariaLabel ?? cell.textContent));
  expect(marks).toEqual(["raised", "raised", "not raised", "no answer"]);
  expect(await page.locator("#timeline .tag").allTextContents()).toEqual(["Fallback", "Retry"]);
  const [track, chair] = await Promise.all(
    [".track", ".track i"].map((part) => page.locator(part).last().boundingBox()),
  );
  expect((chair.x - track.x) / track.width).toBeCloseTo(31 / 40);
  expect(chair.width / track.width).toBeCloseTo(9 / 40);
});

test("answers sit side by side on a desk, and nothing overflows a phone", async () => {
  await using page = await newPage();
  await page.show(ADVICE);
  const tops = () => page.locator(".answer").evaluateAll((cards) => new Set(cards.map((card) => card.offsetTop)).size);
  expect(await tops()).toBe(2);
  await page.setViewportSize({ width: 340, height: 700 });
  expect(await tops()).toBe(4);
  const unbroken = [ADVICE, LATER_REVIEW, DECISION].map((sample) => filledWith(sample, "W".repeat(200)));
  for (const result of [...Object.values(SAMPLES), ...unbroken]) {
    await page.show(result);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(340);
  }
});

test.each([
  ["light", "rgb(247, 246, 243)", [REVIEW, DECISION, ADVICE]],
  ["dark", "rgb(18, 19, 22)", [REVIEW, DECISION]],
])("the %s page passes axe's accessibility rules", async (colorScheme, background, results) => {
  await using page = await newPage({ colorScheme });
  for (const result of results) {
    await page.show(result);
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe(background);
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  }
});

test("model text adds no script, request or unsafe link, even with the page's policy off", async () => {
  await using page = await newPage({ bypassCSP: true });
  for (const sample of [ADVICE, REVIEW, DECISION]) {
    await page.show(filledWith(sample, MARKUP.filter((piece) => piece !== "<!--").join("\n\n")));
    expect(await page.title()).not.toBe("ran");
    expect(await page.locator("script, img, [onclick], [onerror]").count()).toBe(0);
    const links = await page.locator("a:not([href^='#'])").evaluateAll((all) => all.map((link) => link.protocol));
    expect(new Set(links)).toEqual(new Set(["http:", "https:"]));
    expect(await page.locator("main").textContent()).toContain("<script>document.title='ran'</script>");
  }
  expect(new Set(page.asked)).toEqual(new Set([ADDRESS]));
});
