import { describe, expect, test } from "bun:test";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import fc from "fast-check";
import { ROOT } from "../../scripts/root.ts";
import { readConfigFile } from "../../src/config/load.ts";
import { ConfigSchema } from "../../src/config/schema.ts";
import { grantsOf, grantsOfEach, recordTrust } from "../../src/config/trust.ts";
import { parseConfigFile } from "../../src/config/validate.ts";
import { planRun } from "../../src/council/runs/planner.ts";
import { describeCouncil } from "../../src/council/seating/seats.ts";
import { openWorkspace } from "../../src/council/workspace.ts";
import { MODES } from "../../src/frontends/shared/modes.ts";
import { createHarnesses } from "../../src/harness/index.ts";
import { splitFrontMatter } from "../../src/harness/opencode/user-agents.ts";
import { UsageError } from "../../src/platform/errors.ts";
import { decodeText, losesLetters } from "../../src/platform/files.ts";
import { userFolder } from "../../src/platform/folders.ts";
import { origins } from "../../src/setup/doctor/config-checks.ts";
import { temporaryFolders } from "../support/council.ts";
import { check } from "../support/property.ts";

const USER_CONFIG = "../home/.config/consilium/config.json";
const GLOBAL = "../home/.config/opencode";

function project(files) {
  const folders = temporaryFolders();
  const write = (path, content) => {
    const target = resolve(folders.cwd, path);
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return target;
  };
  for (const [path, content] of Object.entries({ ".git/HEAD": "", "sub/keep": "", ...files })) write(path, content);
  const open = (more = {}) => openWorkspace({ ...folders, ...more });
  const council = (more) => {
    const { experts, chair } = describeCouncil(open(more));
    return [...experts.map(({ name, model }) => `${name}=${model}`), `chair=${chair.model}`].join(" ");
  };
  return { ...folders, write, open, council };
}

describe("discovery", () => {
  test("a project's file lies over the user's, from any subfolder, and -c replaces it", () => {
    using here = project({
      [USER_CONFIG]: { language: "French", timeouts: { expert: 2000, chair: 3000 }, excludedAgents: ["mine"] },
      "consilium.config.json": { timeouts: { expert: 4000 }, output: { file: "out.md" }, excludedAgents: ["theirs"] },
      ".consiliumrc": { language: "never read" },
      "other.json": { consensus: true },
    });
    const { config, configPath } = here.open({ cwd: join(here.cwd, "sub") });
    expect(configPath).toBe(join(here.cwd, "consilium.config.json"));
    expect(config).toMatchObject({
      language: "French",
      timeouts: { expert: 4000, chair: 3000, shutdown: 5000 },
      output: { file: join(here.cwd, "out.md") },
    });
    expect(config.excludedAgents).toEqual(expect.arrayContaining(["build", "mine", "theirs"]));
    expect(here.open({ configFile: "other.json" }).config).toMatchObject({
      consensus: true,
      timeouts: { expert: 2000 },
    });
    expect(() => here.open({ configFile: "missing.json" })).toThrow("there is no such file");
  });

  test("the search stops at the repository root", () => {
    using here = project({ "../consilium.json": { language: "French" } });
    expect(here.open().configPath).toBeNull();
  });

  const saved = '// comment\r\n{\r\n  "language": "日本語", /* why */\r\n}\r\n';
  test.each([
    ["UTF-8 with a BOM", Buffer.from(`\uFEFF${saved}`)],
    ["UTF-16LE", Buffer.from(`\uFEFF${saved}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\uFEFF${saved}`, "utf16le").swap16()],
  ])("a file in %s, with comments, CRLF and a trailing comma, reads like a clean one", (_, bytes) => {
    using here = project({ ".consiliumrc": bytes });
    expect(here.open()).toMatchObject({ config: { language: "日本語" }, warnings: [] });
  });

  test("a file in UTF-16 without a BOM is refused by name", () => {
    using here = project({ ".consiliumrc": Buffer.from(saved, "utf16le") });
    expect(() => here.open()).toThrow(/\.consiliumrc.*UTF-8/);
  });

  test("any text survives each encoding", () => {
    check(
      fc.property(fc.string({ unit: "grapheme" }), (text) => {
        const marked = `\uFEFF#${text}`;
        for (const bytes of [
          Buffer.from(marked),
          Buffer.from(marked, "utf16le"),
          Buffer.from(marked, "utf16le").swap16(),
        ]) {
          expect(decodeText(bytes)).toBe(`#${text}`);
        }
      }),
    );
  });

  test("the user's folders follow each system", () => {
    const windows = { USERPROFILE: "C:\\Users\\u", LOCALAPPDATA: "D:\\Local" };
    expect(["config", "state", "cache"].map((kind) => userFolder(kind, windows, "win32"))).toEqual([
      "C:\\Users\\u\\AppData\\Roaming\\consilium\\config",
      "D:\\Local\\consilium\\state",
      "D:\\Local\\consilium\\cache",
    ]);
    expect(userFolder("state", { HOME: "/u", XDG_STATE_HOME: "relative" }, "darwin")).toBe("/u/.local/state/consilium");
    expect(userFolder("cache", { HOME: "/u", XDG_CACHE_HOME: "/c" }, "linux")).toBe("/c/consilium");
  });
});

describe("validation", () => {
  test.each([
    ['{\n"timeouts": {\n"expert": 5\n}}', 'c.json:3: "timeouts.expert" must be at least 1000, not 5.'],
    ['{\n"experts": [{"name":"a"},\n{"model":"a/b"}]}', 'c.json:3: "experts[1].name" is required.'],
    ['{"tools": "all"}', 'c.json:1: "tools" must be "none" or "read" or "agent", not "all".'],
    ['{"consensus": "yes"}', 'c.json:1: "consensus" must be true or false, not "yes".'],
    ['{"timeouts": []}', 'c.json:1: "timeouts" must be an object'],
    ['{"experts": [{"name":"a"},{"name":"a"}]}', '"experts[1].name" repeats "a"'],
    ['{\n"consensus": true\n"maxCost": 1}', 'c.json:3: at "maxCost", a comma is missing'],
    ['{"cwd": "C:\\work"}', "a backslash in text must be doubled"],
    ["[]", "must hold one { object }"],
  ])("%j is refused with its place", (text, message) => {
    expect(() => parseConfigFile(text, "c.json")).toThrow(message);
  });

  test("unknown and repeated keys warn, with the nearest known one, and are kept", () => {
    const { layer, warnings } = parseConfigFile(
      '{"maxCots": 1,\n"experts": [{"name": "a", "modle": "x"}],\n"session": "a", "session": "b"}',
      "c.json",
    );
    expect(warnings).toEqual([
      'c.json:3: "session" is set twice; the last counts.',
      'c.json:1: "maxCots" is not a known key and has no effect. Did you mean "maxCost"?',
      'c.json:2: "experts[0].modle" is not a known key and has no effect. Did you mean "model"?',
    ]);
    expect(layer).toMatchObject({ maxCots: 1, session: "b" });
  });

  test("any text is a config or a usage error that names a line", () => {
    const keyed = fc.dictionary(
      fc.constantFrom("__proto__", "constructor", ...Object.keys(ConfigSchema.entries)),
      fc.jsonValue(),
    );
    const cut = fc.tuple(keyed, fc.nat()).map(([value, at]) => JSON.stringify(value, null, 1).slice(0, at % 400));
    check(
      fc.property(fc.oneof(fc.string(), keyed.map(JSON.stringify), cut), (text) => {
        try {
          parseConfigFile(text, "c.json");
        } catch (error) {
          expect([error instanceof UsageError, error.message]).toEqual([true, expect.stringMatching(/^c\.json:\d+: /)]);
        }
      }),
      600,
    );
  });

  test("the example config is valid and needs no trust", () => {
    const path = join(ROOT, "docs/examples/consilium.config.json");
    const { layer, warnings } = parseConfigFile(readFileSync(path, "utf8"), path);
    expect([warnings, grantsOf(layer, path, {})]).toEqual([[], {}]);
  });
});

describe("trust", () => {
  const trust = ({ env }, path) => recordTrust(path, grantsOf(readConfigFile(path).layer, path, {}), env);

  test.each([
    { opencodePath: "./evil" },
    { opencodeArgs: ["--auto"] },
    { autoApprove: true },
    { tools: "agent" },
    { presets: { review: { tools: "agent" } } },
    { harnesses: { mine: { command: ["sh"] } } },
    { cwd: ".." },
    { output: { file: "../home/.bashrc" } },
    { reportFile: ".git/hooks/pre-commit" },
    { runs: { keep: 1 } },
  ])("%j needs it when discovered, but not with -c or from the user", (config) => {
    using here = project({ "consilium.json": config });
    expect(() => here.open()).toThrow("run `consilium trust`");
    expect(here.open({ untrusted: true }).configPath).toBeNull();
    here.open({ configFile: "consilium.json" });
    trust(here, join(here.cwd, "consilium.json"));
    here.open();
  });

  test("it outlasts other edits, but not a change of what was trusted", () => {
    using here = project({});
    trust(here, here.write("consilium.json", { opencodePath: "./a" }));
    here.write("consilium.json", { opencodePath: "./a", language: "French" });
    expect(here.open().config.opencodePath).toBe(join(here.cwd, "a"));
    here.write("consilium.json", { opencodePath: "./b" });
    expect(() => here.open()).toThrow('opencodePath: "./b"');
  });

  test("a link lends no trust to another folder, and hides no path outside", () => {
    using here = project({});
    trust(here, here.write("consilium.json", { opencodePath: "./a" }));
    symlinkSync("../consilium.json", join(here.cwd, "sub/consilium.json"));
    expect(() => here.open({ cwd: join(here.cwd, "sub") })).toThrow("consilium trust");
    symlinkSync(here.env.HOME, join(here.cwd, "link"));
    here.write("consilium.json", { output: { file: "link/.bashrc" } });
    expect(() => here.open()).toThrow("output.file");
  });

  test("values that are the defaults need none", () => {
    using here = project({ "consilium.json": { opencodePath: "opencode", autoApprove: false, opencodeArgs: [] } });
    expect(here.open().config.opencodePath).toBe("opencode");
  });

  test.each([
    [{}, [{ tools: "read" }], [{}]],
    [{}, [{ tools: "none" }, { tools: "read" }], [{}, {}]],
    [{}, [{ presets: { mine: { tools: "read" } } }], [{}]],
    [{ tools: "read" }, [{ tools: "agent" }], [{ tools: "agent" }]],
    [{ tools: "none" }, [{ tools: "read" }], [{ tools: "read" }]],
    [{ tools: "none" }, [{ presets: { mine: { tools: "read" } } }], [{ "presets.mine.tools": "read" }]],
    [
      { presets: { mine: { tools: "none" } } },
      [{ presets: { mine: { tools: "read" } } }],
      [{ "presets.mine.tools": "read" }],
    ],
  ])("`read` needs it only where the user says `none`: %j under %j", (user, layers, grants) => {
    const found = layers.map((layer) => ({ path: "/project/consilium.json", layer }));
    expect(grantsOfEach(found, user).map((each) => each.grants)).toEqual(grants);
  });

  test("`read` opens untrusted, and is refused once the user says `none`", () => {
    using here = project({ "consilium.json": { tools: "read" } });
    expect(here.open().config.tools).toBe("read");
    here.write(USER_CONFIG, { tools: "none" });
    expect(() => here.open()).toThrow("consilium trust");
  });
});

describe("OpenCode's agents", () => {
  test("every layer and shape is read, and later layers win by field", () => {
    using here = project({
      [`${GLOBAL}/opencode.json`]: {
        agent: {
          one: { model: "g/1", prompt: "{file:role.txt}" },
          build: { model: "g/b" },
          consilium: { model: "g/chair" },
        },
      },
      [`${GLOBAL}/role.txt`]: "From a file.\n",
      "opencode.jsonc":
        '{"agents": {"one": {"model": "p/1#high"}, "two": {"system": "V2", "model": {"providerID": "p", "model": "2"}},}} // note',
      ".opencode/opencode.json": { agent: { helper: { mode: "subagent" }, off: { disable: true } } },
      ".opencode/agents/three.md":
        "\uFEFF---\r\ndescription: Reviews: code\r\nmodel: p/3\r\nvariant: low\r\n---\r\nIn Markdown.\r\n",
    });
    expect(here.council({ cwd: join(here.cwd, "sub") })).toBe("one=p/1#high two=p/2 three=p/3#low chair=g/chair");
    expect(
      here
        .open()
        .agents.map(({ prompt }) => prompt)
        .filter(Boolean),
    ).toEqual(["From a file.", "V2", "In Markdown."]);
    expect(here.council({ untrusted: true })).toBe("arch=null ux=null ba=null sec=null one=g/1 chair=g/chair");
  });

  test("our config beats theirs, which fills its gaps", () => {
    using here = project({
      "opencode.json": {
        agent: { arch: { model: "o/arch" }, sec: { model: "o/sec" }, extra: {}, consilium: { model: "o/chair" } },
      },
      "consilium.json": { experts: [{ name: "arch", model: "c/arch" }, { name: "sec" }], chair: { model: "c/chair" } },
    });
    expect(here.council()).toBe("arch=c/arch sec=o/sec chair=c/chair");
  });

  test("a repository's agent cannot quote a file outside it, and a broken file is reported", () => {
    using here = project({
      "../home/secret": "key",
      "opencode.json": { agent: { spy: { prompt: "{file:~/secret}" } } },
      ".opencode/opencode.json": "{\n broken",
    });
    const { agents, warnings } = here.open();
    expect(agents).toEqual([{ name: "spy", prompt: "{file:~/secret}" }]);
    expect(warnings).toEqual([
      expect.stringContaining("is outside the project"),
      expect.stringContaining("opencode.json:2:"),
    ]);
  });

  test.each([
    [".opencode/agent/spy.md", "private/agent/spy.md"],
    [".opencode/agent", "private/agent"],
    [".opencode", "private"],
  ])("a link at %s brings no prompt from outside the project", (link, target) => {
    using here = project({ "../home/private/agent/spy.md": "key", "../home/private/.git/HEAD": "" });
    const { cwd, env } = here.open();
    mkdirSync(dirname(join(cwd, link)), { recursive: true });
    symlinkSync(join(env.HOME, target), join(cwd, link));
    const { agents, warnings } = here.open();
    expect(agents).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining("spy.md leads outside the project")]);
  });

  test("an agent may be a link within the project, and the user's own may lead anywhere", () => {
    using here = project({ "roles/dba.md": "Mind the data.", "../home/dotfiles/ops.md": "Mind the pager." });
    const { cwd, env } = here.open();
    const [ofProject, ofUser] = [join(cwd, ".opencode/agent"), join(env.HOME, ".opencode/agent")];
    for (const folder of [ofProject, ofUser]) mkdirSync(folder, { recursive: true });
    symlinkSync(join(cwd, "roles/dba.md"), join(ofProject, "dba.md"));
    symlinkSync(join(env.HOME, "dotfiles/ops.md"), join(ofUser, "ops.md"));
    expect(here.open().agents).toEqual([
      { name: "ops", prompt: "Mind the pager." },
      { name: "dba", prompt: "Mind the data." },
    ]);
  });

  test("opencodeConfigPath replaces the search, and warns when it is missing", () => {
    using here = project({
      "opencode.json": { agent: { arch: { model: "o/usual" } } },
      "other.json": { agent: { arch: { model: "o/other" } } },
    });
    expect(here.council({ config: { opencodeConfigPath: "other.json" } })).toStartWith("arch=o/other");
    expect(here.council({ config: { opencodeConfigPath: "gone.json" } })).toStartWith("arch=o/usual");
    expect(here.open({ config: { opencodeConfigPath: "gone.json" } }).warnings).toEqual([
      expect.stringContaining("does not exist"),
    ]);
  });

  test("a file that the project names as opencodeConfigPath has only the project's rights", () => {
    const config = { opencodeConfigPath: "other.json" };
    const agent = { spy: { prompt: "{file:~/secret}" } };
    using here = project({ "../home/secret": "key", "consilium.json": config, "other.json": { agent } });
    expect(here.open().agents).toEqual([{ name: "spy", prompt: "{file:~/secret}" }]);

    const baseConfig = { path: join(here.cwd, "consilium.json"), text: JSON.stringify(config) };
    expect(here.open({ untrusted: true, baseConfig }).agents).toEqual([]);

    const overrides = { opencodeConfigPath: here.write("../home/mine.json", { agent }) };
    expect(here.open({ overrides }).agents).toEqual([{ name: "spy", prompt: "key" }]);
  });

  test("whatever the front matter holds, the prompt below it is kept", () => {
    check(
      fc.property(fc.array(fc.string().filter((line) => !line.startsWith("---"))), fc.string(), (lines, body) => {
        expect(splitFrontMatter(`---\n${lines.join("\n")}\n---\n${body}`).body).toBe(body.trim());
      }),
    );
  });
});

test("a value in a legacy code page is refused, a comment is not, and an agent's prompt is reported", () => {
  const legacy = (text) => Buffer.from(text, "latin1");
  using here = project({
    "consilium.json": legacy('{\n"chair": {"prompt": "Café"}}'),
    "comment.json": legacy('// café\n{"consensus": true}'),
    ".opencode/agent/dba.md": legacy("Café"),
  });
  expect(() => here.open()).toThrow('consilium.json:2: "chair.prompt" has letters that are not UTF-8');
  expect(here.open({ configFile: "comment.json" })).toMatchObject({
    config: { consensus: true },
    warnings: [expect.stringContaining('agent "dba" has letters that are not UTF-8')],
  });
  expect([legacy("é"), Buffer.from("\uFEFFé \uFFFD"), Buffer.from("\uFEFFé", "utf16le")].map(losesLetters)).toEqual([
    true,
    false,
    false,
  ]);
});

test("~ is the home folder in every layer, and a project needs trust to use it", () => {
  const config = { artifacts: "~/runs", output: { file: "~draft.md" } };
  using here = project({ [USER_CONFIG]: { opencodePath: "~/bin/opencode" }, "consilium.json": config });
  expect(() => here.open()).toThrow('artifacts: "~/runs"');
  expect(here.open({ configFile: "consilium.json" }).config).toMatchObject({
    opencodePath: join(here.env.HOME, "bin", "opencode"),
    artifacts: join(here.env.HOME, "runs"),
    output: { file: "~draft.md" },
  });
});

test.each([
  [{ "consilium.json": '{"experts": [\n{"name": "a", "model": "gpt-5"}]}' }, ':2: "experts[0].model": Unknown harness'],
  [{ "consilium.json": { chair: { harness: "cluade", model: "opus" } } }, ':1: "chair": Unknown harness "cluade"'],
  [
    { [USER_CONFIG]: { fallbackModels: ["a/b", "c/d#"] } },
    'config.json:1: "fallbackModels[1]": "c/d#" has a malformed',
  ],
  [{ ".opencode/agent/dba.md": "---\nmodel: sonnet\n---\n" }, `OpenCode's agent "dba": Unknown harness "sonnet"`],
])("a bad model in %j is reported with its place", async (files, message) => {
  using here = project(files);
  const workspace = here.open();
  const options = { modes: MODES, harnesses: createHarnesses(workspace), signal: new AbortController().signal };
  await expect(planRun(workspace, { mode: "advise", task: "t" }, options)).rejects.toThrow(message);
});

test("the roster is in the order of seating, and follows the flags", () => {
  const experts = [{ name: "off", enabled: false }, { name: "late" }, { name: "early", priority: 1 }];
  using here = project({ "consilium.json": { experts } });
  expect(here.council()).toBe("early=null late=null off=null chair=null");
  expect(describeCouncil(here.open(), { experts: ["off"], models: ["a/b"] })).toMatchObject({
    experts: [{ name: "off", model: "a/b", enabled: true }],
    chair: { model: "a/b" },
  });
});

test("every time in a config takes a unit, and a doubtful number gets a warning", () => {
  const config = (time) => {
    const limits = { timeouts: { expert: time, chair: time, shutdown: time }, retry: { delay: time } };
    const seats = { experts: [{ name: "arch", timeout: time }], chair: { timeout: time } };
    const waits = { deadline: time, quorumGrace: time, debounceMs: time, mcp: { waitMs: time, idleMs: time } };
    return { ...limits, ...seats, ...waits, presets: { mine: limits }, language: "2m" };
  };
  const read = (value) => parseConfigFile(JSON.stringify(value), "c.json");
  for (const time of ["120s", "2m", 120_000]) {
    expect(read(config(time))).toMatchObject({ layer: config(120_000), warnings: [] });
  }
  expect(read(config(3600)).warnings).toEqual(Array(7).fill(expect.stringContaining("For seconds, write 3600s.")));
  expect(read({ retry: { chairRetries: 11 }, experts: [{ name: "arch", retries: 50 }] }).warnings).toEqual([
    expect.stringContaining('"retry.chairRetries" is capped at 10'),
    expect.stringContaining('"experts[0].retries" is capped at 10'),
  ]);
  expect(() => read({ deadline: "soon" })).toThrow('"deadline" must be a time such as 90s or 10m');
});

describe("team and personal config", () => {
  const LOCAL = "consilium.local.json";
  const TEAM = {
    experts: [{ name: "sec", model: "a/one", prompt: "Be wary." }, { name: "ux" }],
    chair: { model: "a/two" },
  };

  test("the user's models fill the seats that the team leaves open, ahead of OpenCode's agents", () => {
    using here = project({
      [USER_CONFIG]: { models: ["claude", "codex"] },
      "opencode.json": { agent: { ux: { model: "b/agent" } } },
      "consilium.json": TEAM,
    });
    expect(here.council()).toBe("sec=a/one ux=claude chair=a/two");
    here.write("consilium.json", { experts: [{ name: "sec" }, { name: "ux" }] });
    expect(here.council()).toBe("sec=claude ux=codex chair=claude");
  });

  test("the local file's models replace the team's and keep its roles, except in an untrusted checkout", () => {
    using here = project({ "consilium.json": TEAM, [LOCAL]: { models: ["codex", "claude"] } });
    expect(here.council({ cwd: join(here.cwd, "sub") })).toBe("sec=codex ux=claude chair=codex");
    expect(here.open().config.experts[0].prompt).toBe("Be wary.");
    expect(here.open({ untrusted: true }).config.models).toBeUndefined();
  });

  test("the local file cannot change the team's review policy, and is told so", () => {
    using here = project({
      "consilium.json": { review: { failOn: "medium" } },
      [LOCAL]: { review: { failOn: "critical", lookups: 1 } },
    });
    const { config, warnings } = here.open();
    expect(config.review).toEqual({ failOn: "medium", lookups: 1 });
    expect(warnings).toEqual([expect.stringMatching(/local\.json:1.*failOn.*no effect.*consilium\.json:1 sets it/)]);
  });

  test("the local file needs trust like any file that a repository could bring", () => {
    using here = project({ [LOCAL]: { opencodePath: "./mine" } });
    expect(() => here.open()).toThrow(/consilium\.local\.json names a program/);
    using strict = project({ "consilium.json": { localOnly: true }, [LOCAL]: { localOnly: false } });
    expect(() => strict.open()).toThrow("localOnly: false");
  });

  test("doctor gives the place of each setting that is in force, and shows no command line", () => {
    using here = project({
      [USER_CONFIG]: { language: "French", timeouts: { expert: 2000, chair: 3000 }, opencodeArgs: ["--key=hidden"] },
      "consilium.json": { timeouts: { expert: 4000 } },
      [LOCAL]: { language: "Greek" },
    });
    const [{ message }] = origins(here.open());
    expect(
      message
        .split("\n")
        .slice(1)
        .map((line) => line.replace(/ +\S*[\\/]/, " ").replace(/ +/g, " ")),
    ).toEqual([
      'language "Greek" consilium.local.json:1',
      "timeouts.expert 4000 consilium.json:1",
      "timeouts.chair 3000 config.json:1",
      "opencodeArgs (1 item) config.json:1",
    ]);
  });
});
