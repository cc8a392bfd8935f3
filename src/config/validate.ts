// Checks a layer of settings against the schema, and words each fault with its file, line and key.
import * as v from "valibot";
import { didYouMean, UsageError } from "../platform/errors.ts";
import { LOST_LETTER } from "../platform/files.ts";
import { isObject } from "../platform/outside-json.ts";
import { formatKeyPath, type KeyPath, parseJsonc } from "./jsonc.ts";
import { type ConfigLayer, ConfigSchema, MOST_RETRIES, NOT_A_DURATION } from "./schema.ts";

export interface CheckedLayer {
  layer: ConfigLayer;
  warnings: string[];
  /** A key with its file and line, to begin a message with. */
  cite(path: KeyPath): string;
  /** The file and line alone. */
  placeOf(path: KeyPath): string;
}

/** Says why a valid value may not do what was meant, as the rest of a sentence that begins with its name. */
export type Caution = (given: unknown) => string | undefined;

/** Few models answer within ten seconds, so a smaller bare number was probably meant as seconds. */
export const ifMeantAsSeconds: Caution = (given) =>
  typeof given === "number" && given < 10_000
    ? `counts milliseconds, so ${given} is ${given / 1000} s. For seconds, write ${given}s.`
    : undefined;

export const ifTooManyRetries: Caution = (given) =>
  typeof given === "number" && given > MOST_RETRIES
    ? `is capped at ${MOST_RETRIES}, so ${given} counts as ${MOST_RETRIES}.`
    : undefined;

const CAUTIONS: { keys: RegExp; caution: Caution }[] = [
  { keys: /^deadline$|\.timeout$|\btimeouts\.(expert|chair)$/, caution: ifMeantAsSeconds },
  { keys: /\.(retries|expertRetries|chairRetries)$/, caution: ifTooManyRetries },
];

export function parseConfigFile(text: string, file: string): CheckedLayer {
  const { value, placeOf, repeatedKeys } = parseJsonc(text, file);
  const { layer, warnings, cite } = checkLayer(value, placeOf);
  // Only values are looked at: a comment in another encoding does no harm.
  const values = valuesIn(value, []);
  const garbled = values.find(({ given }) => typeof given === "string" && given.includes(LOST_LETTER))?.path;
  if (garbled) throw new UsageError(`${cite(garbled)} has letters that are not UTF-8. Save the file as UTF-8.`);
  const repeats = repeatedKeys.map((path) => `${cite(path)} is set twice; the last counts.`);
  const cautions = values.flatMap(({ path, given }) => {
    const rule = CAUTIONS.find(({ keys }) => keys.test(path.join(".")));
    const caution = rule?.caution(given);
    return caution ? [`${cite(path)} ${caution}`] : [];
  });
  return { layer, warnings: [...repeats, ...warnings, ...cautions], cite, placeOf };
}

function valuesIn(given: unknown, path: KeyPath): { path: KeyPath; given: unknown }[] {
  if (Array.isArray(given)) return given.flatMap((each, index) => valuesIn(each, [...path, index]));
  if (isObject(given)) return Object.entries(given).flatMap(([key, each]) => valuesIn(each, [...path, key]));
  return [{ path, given }];
}

/** Throws on a bad value and warns of an unknown key, which is kept. */
export function checkLayer(value: Record<string, unknown>, placeOf: (path: KeyPath) => string): CheckedLayer {
  const data = withoutFunctions(value);
  const parsed = v.safeParse(ConfigSchema, data, { abortPipeEarly: true });
  const cite = (path: KeyPath): string => `${placeOf(path)}: "${formatKeyPath(path)}"`;
  const describe = (path: KeyPath, fault: string): string => `${cite(path)} ${fault}`;
  if (!parsed.success) {
    throw new UsageError(parsed.issues.map((issue) => describe(pathOf(issue), `${explainIssue(issue)}.`)).join("\n"));
  }
  const names = (parsed.output.experts ?? []).map((expert) => expert.name);
  const duplicate = names.findIndex((name, index) => names.indexOf(name) < index);
  if (duplicate >= 0) {
    throw new UsageError(describe(["experts", duplicate, "name"], `repeats "${names[duplicate]}". Rename one.`));
  }

  const warnings: string[] = [];
  for (const oversight of findOversights(ConfigSchema, data, [])) {
    const { path } = oversight;
    if (oversight.kind === "list") {
      throw new UsageError(describe(path, `must be ${EXPECTED_TYPES.object}, not a list.`));
    }
    const suggestion = didYouMean(String(path.at(-1)), oversight.knownKeys);
    warnings.push(describe(path, `is not a known key and has no effect.${suggestion}`));
  }
  return { layer: withParsedTimes(value, parsed.output) as ConfigLayer, warnings, cite, placeOf };
}

/** Copies the parsed times into the input, because the schema's output drops unknown keys and functions. */
function withParsedTimes(given: unknown, parsed: unknown): unknown {
  if (typeof parsed === "number") return parsed;
  if (Array.isArray(given) && Array.isArray(parsed)) return given.map((each, at) => withParsedTimes(each, parsed[at]));
  if (!isObject(given) || !isObject(parsed)) return given;
  return Object.fromEntries(Object.entries(given).map(([key, each]) => [key, withParsedTimes(each, parsed[key])]));
}

export function pathOf(issue: v.BaseIssue<unknown>): KeyPath {
  return (issue.path ?? []).map(({ key }) => (typeof key === "number" ? key : String(key)));
}

const EXPECTED_TYPES: Record<string, string> = {
  string: "text in quotes",
  number: "a number",
  boolean: "true or false",
  array: "a list in [ ]",
  object: "an object in { }",
  record: "an object in { }",
  integer: "a whole number",
};

/** A sentence that names the value and says what is wrong with it. */
export function describeIssue(issue: v.BaseIssue<unknown>): string {
  return `"${formatKeyPath(pathOf(issue))}" ${explainIssue(issue)}.`;
}

/** What is wrong with a value, as the rest of a sentence that begins with its name. */
export function explainIssue({ type, expected, received, requirement, input, message }: v.BaseIssue<unknown>): string {
  if (input === undefined) return "is required";
  if (message === NOT_A_DURATION) return `must be ${message}, not ${received}`;
  if (type === "non_empty" || type === "min_length") return "must not be empty";
  const wanted: Record<string, string> = {
    ...EXPECTED_TYPES,
    min_value: `at least ${requirement}`,
    max_value: `at most ${requirement}`,
    regex: `a name that matches ${expected}`,
  };
  // valibot writes a choice as ("a" | "b").
  const choices = expected?.replace(/^\(|\)$/g, "").replaceAll(" | ", " or ");
  return `must be ${wanted[type] ?? choices}, not ${received}`;
}

// A program may pass an expert's prompt and the chair's template as functions, which the schema does not know.
function withoutFunctions(layer: Record<string, unknown>): object {
  const without = (member: unknown, key: string): unknown => {
    if (!isObject(member) || typeof member[key] !== "function") return member;
    const { [key]: _, ...data } = member;
    return data;
  };
  const { experts, chair } = layer;
  return {
    ...layer,
    experts: Array.isArray(experts) ? experts.map((expert) => without(expert, "prompt")) : experts,
    chair: without(chair, "promptTemplate"),
  };
}

/** The parts of a valibot schema that hold other schemas. */
interface Shape {
  type: string;
  wrapped?: Shape;
  item?: Shape;
  value?: Shape;
  entries?: Record<string, Shape>;
}

/** A mistake that valibot accepts silently: a key that it does not know, or a list where an object belongs. */
type Oversight = { kind: "unknown-key"; path: KeyPath; knownKeys: string[] } | { kind: "list"; path: KeyPath };

function findOversights(shape: Shape, value: unknown, path: KeyPath): Oversight[] {
  const { wrapped, item, entries = {} } = shape;
  if (wrapped) return findOversights(wrapped, value, path);
  if (Array.isArray(value)) {
    if (!item) return [{ kind: "list", path }];
    return value.flatMap((each, index) => findOversights(item, each, [...path, index]));
  }
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, each]): Oversight[] => {
    // An object has a schema for each key, and a record one for all its values.
    const inner = Object.hasOwn(entries, key) ? entries[key] : shape.value;
    if (inner) return findOversights(inner, each, [...path, key]);
    return [{ kind: "unknown-key", path: [...path, key], knownKeys: Object.keys(entries) }];
  });
}
