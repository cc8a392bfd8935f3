import { expect, test } from "bun:test";
import fc from "fast-check";
import * as v from "valibot";
import { SEVERITIES } from "../../src/config/schema.ts";
import { fingerprintsOnLine, lineFingerprint } from "../../src/review/fingerprint.ts";
import {
  dismissFinding,
  emptyHistory,
  fromStored,
  gateOf,
  reopenFinding,
  StoredFindingSchema,
  toStored,
} from "../../src/review/history.ts";
import { withBaseline } from "../../src/review/identity.ts";
import { UNCHECKED } from "../../src/review/standing.ts";
import { check } from "../support/property.ts";
import { EVIDENCE, INJECTION } from "../support/reviews.ts";

const GATE = { severity: "high" };
const evidence = { ...EVIDENCE, line: 1 };
const BARE = { ...INJECTION, id: "F123abc", agents: ["arch"], inDiff: true, fingerprint: "123abc", grounded: true };

/** Every combination of flags that a history can hold. */
const storedFindings = fc
  .tuple(
    fc.constantFrom(
      { status: "new" },
      { status: "open" },
      { status: "fixed" },
      { status: "dismissed", dismissReason: "Ours" },
    ),
    fc.constantFrom(
      {},
      {},
      { grounded: false, unverified: "Gone" },
      { grounded: false, unverified: "No", misquoted: true },
    ),
    fc.constantFrom(
      {},
      { chairReason: "Unsure", checkedBy: "sec" },
      { confirmed: true },
      { confirmed: true, chairReason: "It is", evidence, checkedBy: "sec" },
      { rejected: true, chairReason: "Guarded", evidence },
      { rejected: true, chairReason: "Guarded", evidence, withdrawn: true },
    ),
    fc.constantFrom({}, { accepted: true }, { agents: ["arch", "sec"] }, { neighbours: "ab", copies: 2, run: "r" }),
    fc.record({ severity: fc.constantFrom(...SEVERITIES), blocking: fc.boolean() }),
  )
  .map((parts) => Object.assign({}, BARE, ...parts));

test("a stored finding is written back as it was read, and blocks by the rule whatever was stored", () => {
  let blocked = 0;
  check(
    fc.property(storedFindings, (stored) => {
      const isOpen = ["new", "open"].includes(stored.status) && stored.grounded && !stored.rejected && !stored.accepted;
      const isSupported = stored.agents.length > 1 || stored.confirmed === true;
      const blocking = isOpen && isSupported && ["critical", "high"].includes(stored.severity);
      blocked += Number(blocking);
      const written = toStored(fromStored(stored), GATE);
      expect(v.parse(StoredFindingSchema, written)).toEqual({ ...stored, blocking });
    }),
    2000,
  );
  expect(blocked).toBeGreaterThan(20);
});

test("a history that names no gate keeps a mild finding blocking, also after it is dismissed and reopened", () => {
  const finding = { ...BARE, severity: "low", status: "open", confirmed: true, blocking: true };
  const history = { ...emptyHistory(), findings: [finding] };
  expect([gateOf(emptyHistory()), gateOf(history)]).toEqual([GATE, { severity: "low" }]);
  const dismissed = dismissFinding(history, finding.id, "Ours");
  expect(dismissed.findings).toMatchObject([{ blocking: false }]);
  expect(reopenFinding(dismissed, finding.id).findings).toEqual([{ ...finding, decidedAt: expect.any(Number) }]);
});

const CODE = ["run(first,", "  second);", "close();"].map((text, at) => ({ kind: "added", text, line: at + 1 }));
const matchAt = (line) => ({ among: CODE, lines: [CODE[line - 1]], anchor: CODE[line - 1] });
const ENTRY = { severity: "high", claim: "Command injection through the arguments" };

test.each([
  ["its claim in other words", ENTRY, { line: 1 }, true],
  ["its claim on another line of the statement", ENTRY, { line: 2 }, true],
  ["its claim in the next statement", ENTRY, { line: 3 }, false],
  ["another defect", ENTRY, { line: 1, claim: "The promise is never awaited" }, false],
  ["a graver finding", ENTRY, { line: 1, severity: "critical" }, false],
  ["anything on its line, if it has no claim or severity", {}, { line: 1, severity: "critical" }, true],
  ["another line of the statement, if it has no claim", {}, { line: 2 }, false],
])("whether a baseline entry accepts %s", (_, entry, stated, isAccepted) => {
  const key = lineFingerprint("a.js", matchAt(1));
  const match = matchAt(stated.line);
  const said = { file: "a.js", severity: "high", claim: "Unescaped input is run", quote: match.anchor.text, ...stated };
  const candidate = () => ({
    finding: { ...said, standing: UNCHECKED, fingerprint: lineFingerprint("a.js", match) },
    members: [{ ...said, match }],
  });
  const [first, second] = withBaseline([candidate(), candidate()], {
    accepted: [key],
    acceptedClaims: { [key]: entry },
  });
  expect([first.accepted === true, first.fingerprint === key]).toEqual([isAccepted, isAccepted]);
  // An entry accepts one finding.
  expect(second.accepted).toBeUndefined();
});

test("two baseline entries accept the findings on equal lines that two hunks remove", () => {
  const candidates = [10, 80].map((line) => {
    const anchor = { kind: "removed", text: "escape(input);", line };
    const match = { among: [anchor], lines: [anchor], anchor };
    const said = { ...ENTRY, file: "a.js", line, quote: anchor.text };
    return {
      finding: { ...said, standing: UNCHECKED, fingerprint: lineFingerprint("a.js", match) },
      members: [{ ...said, match }],
    };
  });
  const accepted = fingerprintsOnLine(candidates[0].finding.fingerprint).slice(0, 2);
  const acceptedClaims = Object.fromEntries(accepted.map((key) => [key, ENTRY]));
  expect(withBaseline(candidates, { accepted, acceptedClaims })).toMatchObject(
    accepted.map((fingerprint) => ({ fingerprint, accepted: true })),
  );
});
