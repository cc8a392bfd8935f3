// The template that all HTML is written with.
import { visible } from "../platform/text.ts";

/** Markup that is safe to put in the page as it is. */
export interface Html {
  readonly source: string;
}

type Value = Html | string | number | false | null | undefined | Value[];

/** A template whose strings are escaped, in text and in quoted attributes alike. False and null leave nothing. */
export function html(strings: TemplateStringsArray, ...values: Value[]): Html {
  return { source: strings.map((string, index) => string + write(values[index])).join("") };
}

function write(value: Value): string {
  if (value === false || value === null || value === undefined) return "";
  if (Array.isArray(value)) return value.map(write).join("");
  if (typeof value === "object") return value.source;
  return visible(String(value)).replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}
