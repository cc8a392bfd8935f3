// The style sheet of every page. A figure brings its own rules.

const THEME = `
:root {
  color-scheme: light;
  --page: #f7f6f3; --card: #fff; --sunk: #f3f2ee; --line: #e2e0d9; --ink: #1c1d21; --muted: #5f616a;
  --accent: #3b4cc0; --good: #17703f; --bad: #b92525; --unsure: #875a00;
  --mono: ui-monospace, "SF Mono", "Cascadia Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    color-scheme: dark;
    --page: #121316; --card: #1b1c21; --sunk: #24262c; --line: #32343c; --ink: #e8e8ea; --muted: #a3a6b0;
    --accent: #9aa8ff; --good: #62cf8f; --bad: #ff8a85; --unsure: #e5b84f;
  }
}
.good { --tone: var(--good) } .bad { --tone: var(--bad) } .unsure { --tone: var(--unsure) } .plain { --tone: var(--accent) }
main .aside { --tone: var(--muted) }`;

const PAGE = `
*, ::before, ::after { box-sizing: border-box }
body {
  max-width: 68rem; margin: 0 auto; padding: 1.5rem 2rem 3rem; background: var(--page); color: var(--ink);
  font: 0.9375rem/1.55 Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; overflow-wrap: anywhere;
  -webkit-text-size-adjust: 100%;
}
h1, h2, h3, h4, h5, h6, p, ul, ol, pre, blockquote { margin: 0 }
a { color: var(--accent); text-underline-offset: 0.15em }
:focus-visible, label:has(:focus-visible) { outline: 2px solid var(--accent); outline-offset: 2px }
code, pre, .place { font: 0.8125rem/1.55 var(--mono) }
code { padding: 0.1em 0.3em; border-radius: 4px; background: var(--sunk); font-size: 0.87em }
pre { padding: 0.65rem 0.85rem; border-radius: 6px; background: var(--sunk); white-space: pre-wrap; tab-size: 4 }
pre code { padding: 0; background: none; font: inherit }
small, .muted, .place, footer { color: var(--muted) }
footer { margin-top: 3rem; font-size: 0.8125rem }
.masthead { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: baseline; color: var(--muted); font-size: 0.8125rem }
.masthead b { margin-right: auto; color: var(--ink); font-size: 1rem; letter-spacing: -0.01em }
nav {
  position: sticky; top: 0; z-index: 1; display: flex; gap: 1.4rem; margin-top: 1rem; padding: 0 4px; overflow-x: auto;
  border-bottom: 1px solid var(--line); background: var(--page); white-space: nowrap;
}
nav a { margin: 0.3rem 0; padding: 0.35rem 0; color: var(--muted); font-size: 0.875rem; font-weight: 500; text-decoration: none }
nav a:hover { color: var(--ink) }
[id] { scroll-margin-top: 4rem }
nav ~ section { margin-top: 2.5rem }
nav + section { margin-top: 1.5rem }
section > header { display: flex; flex-wrap: wrap; gap: 0 0.75rem; align-items: baseline; margin-bottom: 0.75rem }
section > header h2 { font-size: 1.1875rem; letter-spacing: -0.015em }
section > header p { color: var(--muted); font-size: 0.875rem }
.card, .verdict, .scroll { border: 1px solid var(--line); border-radius: 10px; background: var(--card) }
.card { padding: 1rem 1.25rem }
section > :is(.card, .scroll) + .card, .answers + * { margin-top: 0.75rem }
.empty { color: var(--muted) }
summary { cursor: pointer; font-weight: 500 }
details[open] > summary { margin-bottom: 0.75rem }
.tag, .badge { display: inline-block; padding: 0.05rem 0.5rem; border-radius: 5px; font-size: 0.75rem; font-weight: 600 }
.tag { box-shadow: inset 0 0 0 1px color-mix(in srgb, currentColor 35%, transparent); color: var(--muted) }
.tag.bad, .error, .failure { color: var(--bad) }
.tag.good { color: var(--good) }
.badge { background: color-mix(in srgb, var(--tone) 11%, var(--card)); color: var(--tone); white-space: nowrap }
.scroll { position: relative; overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 0.875rem; overflow-wrap: break-word }
th, td { padding: 0.55rem 1rem; text-align: start; vertical-align: top }
:is(tbody, tfoot) > tr { border-top: 1px solid var(--line) }
thead th { color: var(--muted); font-size: 0.8125rem; font-weight: 500 }
.records td { overflow-wrap: anywhere }
.records .tag { overflow-wrap: break-word }`;

const PROSE = `
.prose { min-width: 0 }
.prose > * + *, .prose :is(li, blockquote) > * + * { margin-top: 0.6em }
.prose :is(h3, h4, h5, h6) { font-size: 1em; font-weight: 650; line-height: 1.35 }
.prose h3 { font-size: 1.0625em }
.prose > * + :is(h3, h4, h5, h6) { margin-top: 1.3em }
.prose > :is(h3, h4, h5, h6) + * { margin-top: 0.35em }
.prose :is(ul, ol) { padding-inline-start: 1.5em }
.prose li + li { margin-top: 0.3em }
.prose li::marker { color: var(--muted) }
.prose li[data-box]::marker { content: attr(data-box) " " }
.prose .behind { margin-top: 0.1em; font-size: 0.875rem }
.behind > summary { width: fit-content; color: var(--muted); font-size: 0.8125rem; font-weight: 400 }
.behind[open] { margin-bottom: 0.9em }
.prose blockquote { padding-inline-start: 0.9em; border-inline-start: 3px solid var(--line); color: var(--muted) }
.prose hr { margin: 1.2em 0; border: 0; border-top: 1px solid var(--line) }
.prose .scroll { border-radius: 6px }
.prose :is(th, td) { padding: 0.35rem 0.7rem }`;

const VERDICT = `
.verdict {
  margin-top: 1rem; padding: 1.5rem 1.75rem;
  background: linear-gradient(color-mix(in srgb, var(--tone) 7%, var(--card)), var(--card) 8rem);
}
.verdict h1 { color: var(--muted); font-size: 1rem; font-weight: 500 }
#headline { display: flex; gap: 0.6rem; margin-top: 0.3rem; font-size: 2rem; letter-spacing: -0.025em; line-height: 1.2 }
#headline svg { flex: none; width: 1em; height: 1.2em; fill: var(--tone) }
#headline path { fill: none; stroke: var(--card); stroke-width: 2.4; stroke-linecap: round; stroke-linejoin: round }
.reason { margin-top: 0.4rem; font-size: 1.0625rem }
.facts { display: flex; flex-wrap: wrap; gap: 0.35rem; margin-top: 0.9rem; padding: 0; list-style: none; font-size: 0.8125rem }
.facts li { padding: 0.15rem 0.6rem; border-radius: 5px; background: var(--sunk); color: var(--muted) }
.notices {
  margin-top: 1rem; padding: 0.6rem 0.9rem 0.6rem 2rem; border-radius: 6px; font-size: 0.875rem;
  background: color-mix(in srgb, #e0a100 12%, var(--card));
}
.notices li::marker { content: "!  "; color: var(--unsure); font-weight: 800 }
.verdict > .prose { margin-top: 1.25rem; padding-top: 1.25rem; border-top: 1px solid var(--line); font-size: 1rem }
.verdict > .prose > * { max-width: 48rem }`;

const CLAIMS = `
.claim:target { border-color: var(--accent) }
.claim.aside { border-style: dashed; background: none }
.claim > * + * { margin-top: 0.6rem }
.claim > header { display: flex; flex-wrap: wrap; gap: 0.4rem; align-items: center }
.claim > header .place { margin-left: 0.3rem }
.claim > h3 { font-size: 1rem; font-weight: 600; line-height: 1.4 }
.claim.aside > h3 { font-weight: 400 }
.claim .removed { background: color-mix(in srgb, var(--bad) 9%, var(--card)) }
.claim .added { background: color-mix(in srgb, var(--good) 9%, var(--card)) }
.claim .id { margin-left: auto; color: var(--muted) }
.remark, .claim details { font-size: 0.875rem }
.claim summary { color: var(--muted); font-weight: 400 }
.claim [open] > summary { margin-bottom: 0.2rem }
.support { color: var(--muted); font-size: 0.8125rem }
.dots { display: inline-flex; gap: 3px; margin-right: 0.5rem }
.dot { display: inline-block; width: 0.7em; height: 0.7em; border: 1px solid var(--muted); border-radius: 50%; opacity: 0.6 }
.dot.on { border-color: var(--tone); background: var(--tone); opacity: 1 }
@media (forced-colors: active) { .dot, .track i { forced-color-adjust: none } }`;

const MEMBERS = `
.answers { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 24rem), 1fr)); gap: 0.75rem }
.answers.three { grid-template-columns: repeat(auto-fit, minmax(min(100%, 20rem), 1fr)) }
.answer { min-width: 0 }
.answer:not([open]) { align-self: start }
.answer summary > * { margin-left: 0.3rem }
.answer summary .tag { float: right }
.answer summary h3 { display: inline; margin-right: 0.3rem; font-size: 1rem }
.answer[open] > summary { padding-bottom: 0.6rem; border-bottom: 1px solid var(--line) }
.failure { font-size: 0.875rem }
.failure + .prose { margin-top: 0.6rem }
.axis { display: flex; justify-content: space-between; margin: 0 0 0.4rem 8rem; color: var(--muted); font-size: 0.75rem }
.timeline { display: grid; gap: 0.75rem; padding: 0; list-style: none }
.timeline > li { display: grid; grid-template-columns: 7rem minmax(0, 1fr); gap: 0.1rem 1rem; align-items: center }
.timeline ol { grid-column: -2; padding: 0; list-style: none; color: var(--muted); font-size: 0.8125rem }
.track { position: relative; height: 0.75rem; overflow: hidden; border-radius: 3px; background: var(--sunk) }
.track i { position: absolute; height: 100%; min-width: 3px; border-radius: 3px; background: var(--accent); box-shadow: 1px 0 var(--card) }
.track .failed { background: repeating-linear-gradient(135deg, var(--bad) 0 4px, color-mix(in srgb, var(--bad) 55%, var(--card)) 4px 7px) }
#usage tr > :not(:first-child) { font-variant-numeric: tabular-nums; text-align: end }
#usage td { white-space: nowrap }
#usage .place { margin-left: 0.4rem }
#usage tfoot { font-weight: 600 }`;

const PHONE = `
@media screen and (max-width: 40rem) {
  body { padding: 1rem 0.75rem 2rem }
  .masthead b { width: 100% }
  .verdict, .card { padding: 1rem }
  #headline { font-size: 1.5rem }
  th, td { padding-inline: 0.7rem }
  .timeline > li { grid-template-columns: minmax(0, 1fr) }
  .axis { margin-left: 0 }
  #usage :is(th, td) { padding-inline: 0.55rem }
  #usage .place { display: block; margin: 0; font-size: 0.75rem; overflow-wrap: anywhere }
  .records thead { display: none }
  .records tbody > :first-child { border: 0 }
  .records tbody tr { display: grid; padding: 0.5rem 0.3rem }
  .records td { padding-block: 0.25rem }
  .records td::before { content: attr(data-label); display: block; color: var(--muted); font-size: 0.75rem }
}`;

const PRINT = `
@page { margin: 16mm 14mm }
@media print {
  :root { --page: #fff; font-size: 13px; print-color-adjust: exact }
  body { max-width: none; padding: 0 }
  nav { display: none }
  nav ~ section { margin-top: 1.75rem }
  details::details-content { content-visibility: visible }
  summary { margin-bottom: 0.75rem; list-style: none }
  .answers { display: block }
  .answer + .answer { margin-top: 0.75rem }
  .scroll { overflow: visible }
  tfoot { display: table-row-group }
  .claim, tr, .timeline > li, #timeline, #usage { break-inside: avoid }
  section > header, summary, .axis, h3, h4 { break-after: avoid }
  .prose a::after { content: " (" attr(href) ")"; font-size: 0.85em }
}`;

export const STYLES = [THEME, PAGE, PROSE, VERDICT, CLAIMS, MEMBERS, PHONE, PRINT].join("");
