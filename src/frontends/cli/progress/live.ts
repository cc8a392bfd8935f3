import { write } from "../stdio.ts";
import type { Progress } from "./board.ts";
import { Board } from "./board.ts";

const FRAME_MS = 100;

/** Redraws the board in place, and leaves its last state on the screen. */
export function showLive(): Progress {
  const terminal = process.stderr;
  const board = new Board();
  let drawn = 0;
  const draw = (): void => {
    // Lines that have scrolled off the top cannot be erased, so the board never outgrows the screen.
    const lines = board.lines(Date.now(), (terminal.columns || 80) - 1).slice(0, (terminal.rows || 24) - 1);
    const rewind = drawn > 0 ? `\x1b[${drawn}F` : "";
    // Wrapping is off and each row is erased whole, since a window is resized before we hear of it.
    write("stderr", `${rewind}\x1b[?7l${lines.map((line) => `\x1b[2K${line}\n`).join("")}\x1b[?7h\x1b[J`);
    drawn = lines.length;
  };
  const timer = setInterval(draw, FRAME_MS);
  return {
    onEvent: (event) => board.update(event, Date.now()),
    stop() {
      clearInterval(timer);
      draw();
      if (drawn > 0) write("stderr", "\n");
    },
  };
}
