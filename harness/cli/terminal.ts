import type { Listener } from "../explore/result-store.js";
import type { RunResult } from "../model/results.js";
import { oneLine, plain, runLine } from "../report/terminal.js";

/** With no terminal to redraw, progress is a line now and then. */
const PLAIN_STATUS_MS = 15_000;

/** Prints an invocation's progress: one line that is redrawn on a terminal, and plain lines elsewhere. */
export class Terminal implements Listener {
  readonly colour: boolean = process.stdout.isTTY === true && process.stdout.hasColors();
  private readonly live = process.stdout.isTTY === true && process.env.TERM !== "dumb";
  private shown = "";
  private lastStatus = performance.now();

  /** Prints text that is already safe. */
  print(text: string): void {
    process.stdout.write(`${this.shown ? "\r\x1b[K" : ""}${text}\n${this.shown}`);
  }

  note(line: string): void {
    this.print(plain(line));
  }

  status(line: string): void {
    if (this.live) {
      this.shown = oneLine(line).slice(0, (process.stdout.columns || 80) - 1);
      process.stdout.write(`\r\x1b[K${this.shown}`);
    } else if (line && performance.now() - this.lastStatus > PLAIN_STATUS_MS) {
      this.lastStatus = performance.now();
      this.note(`... ${line}`);
    }
  }

  finished(run: RunResult): void {
    this.print(runLine(run, this.colour));
  }
}
