import { visible } from "../platform/text.ts";
import type { Block, Inline, ListItem } from "./blocks.ts";
import { parseSentence } from "./parse.ts";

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

/** A part of the page, with its entry in the navigation. */
export interface Section {
  id: string;
  title: string;
  /** A few words beside the title. */
  note?: string;
  body: Html;
}

// Writes a document as HTML.

export function prose(blocks: Block[]): Html {
  return html`<div class="prose" dir="auto">${blocks.map(writeBlock)}</div>`;
}

export function sentence(text: string): Html {
  return html`${parseSentence(text).map(writeInline)}`;
}

/** A table that scrolls sideways on a phone, and by keyboard. The label names it to a screen reader. */
export function scrollingTable(label: string, content: Html): Html {
  return html`<div class="scroll" role="group" aria-label="${label}" tabindex="0"><table>${content}</table></div>`;
}

function writeBlock(block: Block): Html {
  switch (block.kind) {
    case "paragraph":
      return html`<p>${block.content.map(writeInline)}</p>`;
    case "heading":
      return html`<h${block.level}>${block.content.map(writeInline)}</h${block.level}>`;
    case "code":
      return html`<pre><code>${block.text}</code></pre>`;
    case "quote":
      return html`<blockquote>${block.blocks.map(writeBlock)}</blockquote>`;
    case "list":
      return block.start === undefined
        ? html`<ul>${block.items.map(writeItem)}</ul>`
        : html`<ol start="${block.start}">${block.items.map(writeItem)}</ol>`;
    case "table": {
      const header = block.header.map((cell) => html`<th scope="col">${cell.map(writeInline)}</th>`);
      const rows = block.rows.map(
        (row) => html`<tr>${row.map((cell) => html`<td>${cell.map(writeInline)}</td>`)}</tr>`,
      );
      return scrollingTable("Table", html`<thead><tr>${header}</tr></thead><tbody>${rows}</tbody>`);
    }
    case "rule":
      return html`<hr>`;
  }
}

function writeItem({ blocks, checked }: ListItem): Html {
  const box = checked !== undefined && html` data-box="${checked ? "☑" : "☐"}"`;
  return html`<li${box}>${blocks.map(writeBlock)}</li>`;
}

function writeInline(inline: Inline): Html {
  if (typeof inline === "string") return html`${inline}`;
  switch (inline.kind) {
    case "break":
      return html`<br>`;
    case "code":
      return html`<code>${inline.text}</code>`;
    case "link":
      return html`<a href="${inline.href}" rel="noreferrer nofollow">${inline.content.map(writeInline)}</a>`;
    default:
      return html`<${inline.kind}>${inline.content.map(writeInline)}</${inline.kind}>`;
  }
}
