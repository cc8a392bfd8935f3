import { VERSION } from "../platform/version.ts";

export interface Screen {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
}

export interface ProgressBar {
  /** `total` is 0 when the server does not give it. */
  show(received: number, total: number): void;
  clear(): void;
}

const TITLE = `Downloading Consilium ${VERSION}`;
const BAR_WIDTH = 24;

/** Redraws one line in a terminal. Anywhere else it writes the title once. */
export function progressBar(screen: Screen): ProgressBar {
  if (!screen.isTTY) {
    screen.write(`${TITLE}\n`);
    return { show() {}, clear() {} };
  }
  let drawn = "";
  function draw(text: string): void {
    // A carriage return cannot go back over a line that has wrapped.
    const line = text.slice(0, (screen.columns || 80) - 1);
    if (line !== drawn) screen.write(`\r${line.padEnd(drawn.length)}\r`);
    drawn = line;
  }
  draw(TITLE);
  return { show: (received, total) => draw(`${TITLE} ${amount(received, total)}`), clear: () => draw("") };
}

function amount(received: number, total: number): string {
  const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(1);
  if (!(total >= received && total > 0)) return `${megabytes(received)} MB`;
  const bar = "#".repeat(Math.floor((BAR_WIDTH * received) / total)).padEnd(BAR_WIDTH, "-");
  return `[${bar}] ${megabytes(received)} of ${megabytes(total)} MB`;
}
