import { expect, test } from "bun:test";
import fc from "fast-check";
import { CHOSEN_FORMS } from "../../scripts/secrets/chosen-forms.ts";
import { FORMS, type Form } from "../../scripts/secrets/forms.ts";
import { LEFT_WHOLE, NEVER_BLOCK } from "../../scripts/secrets/look-alikes.ts";
import { tryForms, VALUES } from "../../scripts/secrets/score-forms.ts";
import { maskSecrets } from "../../src/secrets/mask.ts";
import { noise } from "../repo/samples.ts";
import { check } from "../support/property.ts";

const VALUE = noise(20);
const fill = (form: string, value = VALUE): string => form.replaceAll("§", () => value);
const blocks = async (text: string, path?: string) =>
  (await maskSecrets(text, path)).secrets.some(({ certain }) => certain);

test.each<[string, (text: string) => string]>([
  ["a file", (text) => text],
  ["a file with CRLF", (text) => `${text}\n`.replaceAll("\n", "\r\n")],
  ["added lines", (text) => text.replace(/^/gm, "+")],
  ["removed lines", (text) => text.replace(/^/gm, "-")],
])("every everyday form is masked in %s", async (_, written) => {
  const sent = await Promise.all(FORMS.map(([path, form]) => maskSecrets(fill(written(form)), path)));
  expect(sent.map(({ text }) => text).filter((text) => text.includes(VALUE.slice(4, 12)))).toEqual([]);
});

test("95% of each kind of value is masked", async () => {
  const trials = await tryForms(FORMS, 1);
  for (const kind of Object.keys(VALUES)) {
    const masked = trials.filter((trial) => trial.kind === kind && trial.masked);
    expect(masked.length / FORMS.length, kind).toBeGreaterThanOrEqual(0.95);
  }
});

test.each([
  "<password>§</password>",
  "- name: DB_PASSWORD\n  value: §",
  "define('DB_PASSWORD', '§')",
  'os.getenv("API_KEY", "§")',
  "ENV API_TOKEN §",
])("only the value is masked in %j, and it blocks", async (form) => {
  const line = form.split("\n").length;
  expect(await maskSecrets(fill(form))).toMatchObject({
    text: fill(form, "[MASKED:credential]"),
    secrets: [{ rule: "credential", certain: true, line, lastLine: line }],
  });
});

test.each(CHOSEN_FORMS)("%s: the value in %j is masked, and does not block", async (path, form, value) => {
  const { text, secrets } = await maskSecrets(fill(form, value), path);
  const pieces = Array.from({ length: value.length - 3 }, (_, at) => value.slice(at, at + 4));
  expect(pieces.filter((piece) => text.includes(piece) && !form.includes(piece))).toEqual([]);
  expect(secrets.filter(({ certain }) => certain)).toEqual([]);
});

test.each(["password_md5: §", "password:\n  md5: §", "SHA256_KEY=§", "GIT_PAT=§", 'md5("§")', "api_hash: §"])(
  "a digest's length and a name like a digest's do not uncover %j",
  async (form) => {
    const hex = "3a9f61c07be2d548e90b17c4f5a2863d";
    expect((await maskSecrets(fill(form, hex))).text).not.toContain(hex);
  },
);

test.each(LEFT_WHOLE)("%s: %j is left whole", async (path, form) => {
  const text = fill(form, noise(32));
  expect(await maskSecrets(text, path)).toEqual({ text, secrets: [] });
});

test.each<Form>([
  ...NEVER_BLOCK,
  ["test/login.py", 'os.getenv("API_KEY", "§")'],
  ["links.md", "https://files.acme.io/report?sharedKey=§"],
  ["api.http", "X-Auth-Token: gAAAAA§"],
])("%s: %j is masked and does not block", async (path, form) => {
  const { text, secrets } = await maskSecrets(fill(form, noise(32)), path);
  expect(text).not.toContain(noise(32));
  expect(secrets.map(({ certain }) => certain)).toEqual([false]);
});

test.each([
  "https://app:§@example.com.acme.io/",
  "https://app:§@notexample.com/",
  "https://example.com:§@acme.io/",
  '{"docs": "https://example.com/", "password": "§"}',
  '{"old": "ENC[AES256_GCM,data:AAAA]", "password": "§"}',
  '{"pattern": "^[a-z]+$", "password": "§"}',
])("something harmless beside the secret does not excuse %j", async (form) => {
  expect(await blocks(fill(form))).toBe(true);
});

const NAMES = ["DB_PASSWORD", "apiKey", "client-secret", "smtp.pass", "AuthToken"];
const syntax = fc.string({ unit: fc.constantFrom(..."=:,()[]{}<>|?! \t"), minLength: 1, maxLength: 5 });

test("a quoted random value after a secret's name is masked, whatever punctuation joins them", () =>
  check(
    fc.asyncProperty(fc.constantFrom(...NAMES), syntax, fc.constantFrom(..."\"'`"), async (name, joint, quote) => {
      const form = `${name}${joint}${quote}§${quote}`;
      expect((await maskSecrets(fill(form))).text).toBe(fill(form, "[MASKED:credential]"));
    }),
  ));

const forms = fc.array(fc.constantFrom(...FORMS, ...LEFT_WHOLE, ...NEVER_BLOCK), { maxLength: 6 });

test("in any mix of forms, the reported lines are exactly those that changed", () =>
  check(
    fc.asyncProperty(forms, fc.constantFrom("\n", "\r\n", " ", ""), fc.string(), async (mix, joint, other) => {
      const text = fill(mix.map(([, form]) => form).join(joint + other));
      const masked = await maskSecrets(text, mix[0]?.[0]);
      const [before, after] = [text.split("\n"), masked.text.split("\n")];
      expect(after).toHaveLength(before.length);
      const isReported = (at: number) => masked.secrets.some(({ line, lastLine }) => line <= at + 1 && at < lastLine);
      for (const [at, line] of before.entries()) if (line.trim()) expect(after[at] !== line).toBe(isReported(at));
    }),
  ));

test("on Node, a word of 8 MB is masked like a short one", async () => {
  const entry = Bun.resolveSync("../../src/secrets/mask.ts", import.meta.dir);
  const [bundle] = (await Bun.build({ entrypoints: [entry], target: "node" })).outputs;
  const use = `process.stdout.write((await maskSecrets("password: " + "${VALUE}".repeat(400_000), "a.yml")).text)`;
  const stdin = Buffer.from(`${await bundle?.text()}\n${use}`);
  const { stdout, stderr } = Bun.spawnSync(["node", "--input-type=module"], { stdin });
  expect([stdout.toString(), stderr.toString()]).toEqual(["password: [MASKED:credential]", ""]);
});
