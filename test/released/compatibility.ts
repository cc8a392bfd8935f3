// What a later version has lost of a release, as a list of sentences. An addition is never in that list.

const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

/** The JSON with each value replaced by the name of its type, and each kind of list item once. */
export function shapeOf(value) {
  if (Array.isArray(value)) {
    return [...new Map(value.map(shapeOf).map((shape) => [JSON.stringify(shape), shape])).values()];
  }
  if (typeOf(value) !== "object") return typeOf(value);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, shapeOf(each)]));
}

/** Compares two results of `shapeOf`. */
export function shapeBreaks(released, current, path = "$"): string[] {
  if (current === undefined) return [`${path} is gone`];
  const [was, is] = [released, current].map((shape) => (typeof shape === "string" ? shape : typeOf(shape)));
  if (was !== is) return [`${path} was ${was} and is ${is}`];
  if (was === "array") {
    return released.flatMap((item) => closest(current, (each) => shapeBreaks(item, each, `${path}[]`)));
  }
  if (was !== "object") return [];
  return Object.keys(released).flatMap((key) => shapeBreaks(released[key], current[key], `${path}.${key}`));
}

/** Compares two JSON Schemas. An input must take all that it took; an output must give all that it gave. */
export function schemaBreaks(released, current, side: "input" | "output", path = "$"): string[] {
  if (current === undefined) return [`${path} is gone`];
  const [before, now] = [released, current].map(alternativesOf);
  if (side === "input") {
    return before.flatMap((was) => closest(now, (is) => alternativeBreaks(was, is, side, path)));
  }
  return now.flatMap((is) => closest(before, (was) => alternativeBreaks(was, is, side, path)));
}

function alternativesOf(schema) {
  if (schema.anyOf) return schema.anyOf.flatMap(alternativesOf);
  const choices = "const" in schema ? [schema.const] : schema.enum;
  return [schema.type ?? typeOf(choices?.[0])].flat().map((type) => ({ ...schema, type, choices }));
}

function alternativeBreaks(was, is, side, path: string): string[] {
  const [given, taken] = side === "input" ? [was, is] : [is, was];
  if (given.type !== taken.type && !(given.type === "integer" && taken.type === "number")) {
    return [`${path} was ${was.type} and is ${is.type}`];
  }
  const requirement = side === "input" ? "is now required" : "may now be absent";
  return [
    ...without(taken.required, given.required).map((key) => `${path}.${key} ${requirement}`),
    ...without(was.choices, is.choices ?? was.choices).map((choice) => `${path} has lost the choice ${choice}`),
    ...(side === "input" ? tighterLimits(was, is).map((limit) => `${path} has a new limit: ${limit}`) : []),
    ...Object.entries(was.properties ?? {}).flatMap(([key, schema]) =>
      schemaBreaks(schema, is.properties?.[key], side, `${path}.${key}`),
    ),
    ...["items", "additionalProperties", "propertyNames"]
      .filter((keyword) => typeOf(was[keyword]) === "object")
      .flatMap((keyword) => schemaBreaks(was[keyword], is[keyword], side, `${path}[${keyword}]`)),
  ];
}

function tighterLimits(was, is): string[] {
  return [
    ...["minimum", "exclusiveMinimum", "minLength", "minItems"].filter((key) => is[key] > (was[key] ?? -Infinity)),
    ...["maximum", "exclusiveMaximum", "maxLength", "maxItems"].filter((key) => is[key] < (was[key] ?? Infinity)),
    ...(is.pattern && is.pattern !== was.pattern ? ["pattern"] : []),
    ...(is.choices && !was.choices ? ["enum"] : []),
  ];
}

const without = (items = [], others = []) => items.filter((item) => !others.includes(item));

/** The breaks of the candidate that has the fewest. Without a candidate, those of `undefined`. */
function closest(candidates, breaksOf: (candidate) => string[]): string[] {
  return candidates.map(breaksOf).sort((a, b) => a.length - b.length)[0] ?? breaksOf(undefined);
}
