// Writes a document as HTML, with the template that keeps text from becoming markup.
import { visible } from "../platform/text.ts";
import { type BasicBlock, type Block, type Card, type Html, type Inline, type ListItem, plainText } from "./blocks.ts";
import { parseSentence } from "./parse.ts";
import { simplify } from "./simplify.ts";

export type { Html };

type Value = Html | string | number | false | null | undefined | Value[];

/** A template whose strings are escaped, in text and in quoted attributes alike. False and null leave nothing. */
export function html(strings: TemplateStringsArray, ...values: Value[]): Html {
  return { source: strings.map((string, index) => string + writeValue(values[index])).join("") };
}

function writeValue(value: Value): string {
  if (value === false || value === null || value === undefined) return "";
  if (Array.isArray(value)) return value.map(writeValue).join("");
  if (typeof value === "object") return value.source;
  return visible(String(value)).replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** The body of a section of the page. Cards, figures, folds and tables stand alone, and the rest shares a card. */
export function sectionBody(title: string, blocks: Block[]): Html {
  const written: Html[] = [];
  let text: Block[] = [];
  const endText = (): void => {
    if (text.length > 0) written.push(html`<div class="card">${prose(text)}</div>`);
    text = [];
  };
  for (const block of blocks) {
    const alone = writeAlone(block, title);
    if (alone) {
      endText();
      written.push(alone);
    } else {
      text.push(block);
    }
  }
  endText();
  return html`${written}`;
}

function writeAlone(block: Block, title: string): Html | undefined {
  switch (block.kind) {
    case "card":
      return writeCard(block);
    case "figure":
      return block.html;
    case "fold":
      return html`<details class="card"><summary>${block.summary}</summary>${prose(block.blocks)}</details>`;
    case "table":
      return writeRecords(title, block.header, block.rows);
    default:
      return undefined;
  }
}

function writeCard(card: Card): Html {
  const { text, dots } = card.support;
  const header = [
    html`<span class="badge">${card.badge}</span>`,
    card.alert && html`<span class="tag bad">${card.alert}</span>`,
    card.status && html`<span class="tag">${card.status}</span>`,
    html`<span class="place">${card.place}</span>`,
    card.id && html`<code class="id">${card.id}</code>`,
  ];
  const anchor = card.anchor && html` id="${card.anchor}"`;
  return html`<article class="card claim ${card.classes.join(" ")}${card.isAside && " aside"}"${anchor}>
<header>${header}</header>
<h3 dir="auto">${card.title.map(writeInline)}</h3>
${card.blocks.map(writeInCard)}
${card.remarks.map((remark) => html`<p class="remark">${remark.map(writeInline)}</p>`)}
<p class="support">${dots && writeDots(dots.filled, dots.total)}${text}</p>
</article>
`;
}

function writeInCard(block: Block): Html {
  if (block.kind === "fold") return html`<details><summary>${block.summary}</summary>${prose(block.blocks)}</details>`;
  if (block.kind !== "code") return prose([block]);
  const label = block.change === "added" && html` role="group" aria-label="Suggested code"`;
  return html`<pre class="${block.change}"${label}><code>${withoutMargin(block.text)}</code></pre>`;
}

function withoutMargin(code: string): string {
  const indents = code.match(/^[ \t]*(?=\S)/gm) ?? [""];
  const margin = Math.min(...indents.map(({ length }) => length));
  return code.replace(new RegExp(`^[ \\t]{${margin}}`, "gm"), "");
}

function writeDots(filled: number, total: number): Html {
  const dots = Array.from({ length: total }, (_, index) => html`<i class="dot${index < filled && " on"}"></i>`);
  return html`<span class="dots" aria-hidden="true">${dots}</span>`;
}

/** A table whose first column names each row. On a phone, a row's cells stack under their labels. */
function writeRecords(title: string, header: Inline[][], rows: Inline[][][]): Html {
  const labels = header.map(plainText);
  const body = rows.map(([name = [], ...cells]) => {
    const data = cells.map((cell, index) => html`<td data-label="${labels[index + 1]}">${cell.map(writeInline)}</td>`);
    return html`<tr><th scope="row">${name.map(writeInline)}</th>${data}</tr>`;
  });
  return scrollingTable(title, html`${tableHead(labels)}<tbody>${body}</tbody>`, "records");
}

export function prose(blocks: Block[]): Html {
  return html`<div class="prose" dir="auto">${writeBlocks(blocks)}</div>`;
}

export function sentence(text: string): Html {
  return html`${parseSentence(text).map(writeInline)}`;
}

/** A table that scrolls sideways on a phone, and by keyboard. The label names it to a screen reader. */
export function scrollingTable(label: string, content: Html, kind?: "records"): Html {
  const table = html`<table${kind && html` class="${kind}"`}>${content}</table>`;
  return html`<div class="scroll" role="group" aria-label="${label}" tabindex="0">${table}</div>`;
}

export function tableHead(labels: string[]): Html {
  return html`<thead><tr>${labels.map((label) => html`<th scope="col">${label}</th>`)}</tr></thead>`;
}

function writeBlocks(blocks: Block[]): Html[] {
  return blocks.flatMap((block) => {
    if (block.kind !== "fold") return simplify([block]).map(writeBlock);
    return html`<details class="behind"><summary>${block.summary}</summary>${writeBlocks(block.blocks)}</details>`;
  });
}

function writeBlock(block: BasicBlock): Html {
  switch (block.kind) {
    case "paragraph":
      return html`<p>${block.content.map(writeInline)}</p>`;
    case "heading":
      return html`<h${block.level}>${block.content.map(writeInline)}</h${block.level}>`;
    case "code":
      return html`<pre><code>${block.text}</code></pre>`;
    case "quote":
      return html`<blockquote>${writeBlocks(block.blocks)}</blockquote>`;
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
  return html`<li${box}>${writeBlocks(blocks)}</li>`;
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
      if (inline.tone) return html`<span class="tag ${inline.tone}">${inline.content.map(writeInline)}</span>`;
      return html`<${inline.kind}>${inline.content.map(writeInline)}</${inline.kind}>`;
  }
}
