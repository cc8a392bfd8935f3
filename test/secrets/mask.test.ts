import { expect, test } from "bun:test";
import fc from "fast-check";
import { maskSecrets } from "../../src/secrets/mask.ts";
import { GITHUB_TOKEN, keyBody, noise, pem } from "../repo/samples.ts";
import { check } from "../support/property.ts";

const TOKENS = [
  ["github", "use(%)", GITHUB_TOKEN],
  ["github", "% // secretlint-disable-line", `github_pat_${noise(82)}`],
  ["aws", "id %", `AKIA${noise(16).toUpperCase()}`],
  ["aws", "aws_secret_access_key = %", noise(40)],
  ["slack", "post(%)", `xoxb-123456789012-123456789012-${noise(24)}`],
  ["stripe", "charge(%)", `sk_live_${noise(24)}`],
  ["npm", "login %", `npm_${noise(36)}`],
  ["anthropic", "ask %", `sk-ant-api03-${noise(93)}AA`],
  ["api-key", "ask %", `sk-or-v1-${noise(64)}`],
  ["google", "maps(%)", `AIza${noise(35)}`],
  ["url-password", "postgres://app:%@db.internal:5432/shop", "s3cr@t!pw"],
  ["url-password", "redis://:%@cache", "hunter2hunter2"],
  ["authorization", 'curl -H "Authorization: Bearer %"', noise(32)],
  ["credential", 'const apiKey = "%";', noise(32)],
  ["credential", '{"client_secret": "%"}', noise(32)],
  ["credential", "export DB_PASSWORD=%", noise(24)],
  ["credential", "https://host/hook?access_token=%&page=2", noise(24)],
];

test.each(TOKENS)("masks and reports %s in %s", async (rule, frame, secret) => {
  expect(await maskSecrets(`first\n${frame.replace("%", secret)}\nlast`)).toMatchObject({
    text: `first\n${frame.replace("%", `[MASKED:${rule}]`)}\nlast`,
    secrets: [{ rule, certain: true, line: 2, lastLine: 2 }],
  });
});

test.each([
  'const password = "hunter22";',
  "postgres://postgres:postgres@db/app",
  "mysql://app:devpass99@localhost/app",
  `cookie eyJ${noise(20)}.eyJ${noise(40)}.${noise(43)}`,
  `token = "fake${noise(24)}"`,
  `found ${"3f".repeat(32)}`,
  "signing_secret_key: 3AA5C34371567BD2E1F09C4D8B7A6F5E4D3C2B1A",
])("masks %s without reporting it", async (text) => {
  const masked = await maskSecrets(text);
  expect(masked.text).toContain("[MASKED:");
  expect(masked.secrets.map(({ certain }) => certain)).toEqual([false]);
});

test.each([
  "const token = await fetchToken(user2);",
  "password: process.env.DB_PASSWORD,",
  'secret: "${{ secrets.DEPLOY_KEY2 }}"',
  "API_TOKEN=$API_TOKEN",
  "SECRET_KEY=os.getenv('SECRET_KEY')",
  "token: Uint8Array",
  'password = "Password"',
  'const tokenUrl = "https://auth.host/oauth2/token";',
  "`postgres://${user}:${password}@${host}/db`",
  "http://localhost:3000?email=me@host.org",
  'class="sk-fading-circle-with-a-long-name-2"',
  'if (text.startsWith("-----BEGIN RSA PRIVATE KEY-----")) return parse(text);',
  pem(keyBody(5), "CERTIFICATE").join("\n"),
])("leaves %j alone", async (text) => {
  expect(await maskSecrets(text)).toEqual({ text, secrets: [] });
});

test.each([
  ["https://acme.io/drop?sp=rw&sig=§&v=2", `${noise(30)}%2BQ%3D`],
  ["https://acme.io/drop?sp=rw&x=§&v=2", `Qz%2F${noise(30)}%3D`],
  ["define( 'NONCE_SALT', '§' );", `${noise(9)}>.n{ ${noise(20, "a")}?Dj->~0 P@C_${noise(20, "b")}`],
  ["Was it **§**?", noise(32)],
])("all of the value, and nothing else, is masked in %s", async (form, value) => {
  const { text } = await maskSecrets(form.replace("§", value));
  expect(text.replace(/(?:\[MASKED:\w+\])+/, "§")).toBe(form);
});

const body = keyBody(6);

test.each([
  ["a file", pem(body).join("\n")],
  ["a file with CRLF", pem(body, "OPENSSH PRIVATE KEY").join("\r\n")],
  ["JSON", JSON.stringify({ private_key: pem(body, "PRIVATE KEY").join("\n") })],
  ["YAML", `key: |\n  ${pem(body).join("\n  ")}`],
  [
    "joined literals",
    pem(body)
      .map((line) => `  "${line}\\n"`)
      .join(" +\n"),
  ],
  ["a comment", `// ${pem(body).join("\n// ")}`],
  ["diff lines", `+${pem(body).join("\n+")}`],
  ["an encrypted file", pem(["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", "", ...body]).join("\n")],
  ["OpenPGP", pem(["", ...body, "=AbC1"], "PGP PRIVATE KEY BLOCK").join("\n")],
  ["a text that starts inside it", pem(body).slice(2).join("\n")],
  ["a text that ends inside it", pem(body).slice(0, 4).join("\n")],
])("masks a private key in %s, keeping the lines", async (_, text) => {
  const masked = await maskSecrets(text);
  for (const line of body) expect(masked.text).not.toContain(line);
  expect(masked.text.split("\n")).toHaveLength(text.split("\n").length);
  expect(masked.secrets).toMatchObject([{ rule: "private-key", certain: true }]);
});

test("code between the marks of a key is not hidden", async () => {
  const text = pem([`${body[0]}`, "*/ run(request.body) /*"]).join("\n");
  expect((await maskSecrets(text)).text).toContain("run(request.body)");
});

test("masks every value of an .env file, and reports those named as secrets", async () => {
  const lines = [
    "# Settings",
    "PORT=3000",
    "HOST=db.internal",
    "export DB_PASSWORD='two words'",
    "# OLD=value",
    'NOTE="one',
    'two"',
    "EMPTY=",
  ];
  const { text, secrets } = await maskSecrets(lines.join("\n"), "app/.env.local");
  expect(text.replaceAll("[MASKED:env-value]", "*").split("\n")).toEqual([
    "# Settings",
    "PORT=3000",
    "HOST=*",
    "export DB_PASSWORD=*",
    "# OLD=*",
    "NOTE=*",
    "*",
    "EMPTY=",
  ]);
  expect(secrets.filter(({ certain }) => certain).map(({ line }) => line)).toEqual([4]);
  for (const path of [".env.example", "src/env.ts", "bin/env"])
    expect((await maskSecrets("HOST=db.internal", path)).secrets).toEqual([]);
});

test("masks bare values in settings files only", async () => {
  expect((await maskSecrets("  password: sunshine\n", "compose.yml")).text).toBe("  password: [MASKED:credential]\n");
  expect((await maskSecrets("  password: sunshine\n", "user.py")).secrets).toEqual([]);
});

const fragments = fc.constantFrom("\n", "\r\n", '"', "=", "password", "TOKEN=", "://a:", "@h", "é", " ", ...pem(body));
const texts = fc.array(fc.oneof(fragments, fc.string()), { maxLength: 30 }).map((pieces) => pieces.join(""));

test("whatever surrounds a token, it is gone and every line stays in place", () =>
  check(
    fc.asyncProperty(texts, texts, fc.constantFrom(undefined, ".env", "a.yml"), async (before, after, path) => {
      const text = `${before} ${GITHUB_TOKEN} ${after}`;
      const masked = (await maskSecrets(text, path)).text;
      expect(masked).not.toContain(GITHUB_TOKEN.slice(4, 20));
      const lines = text.split("\n");
      expect(masked.split("\n").map((line, at) => (line.includes("[MASKED:") ? lines[at] : line))).toEqual(lines);
    }),
  ));
