import { Queue } from "../gate/queue.js";
import type { Moment, Output } from "../model/history.js";
import { LIMITS } from "../model/limits.js";

const HALF = LIMITS.outputBytes / 2;

/** The beginning and the end of one actor's output, in whole lines, so that a secret is never cut in two. */
export class OutputLog {
  private readonly head: Output[] = [];
  private readonly tail = new Queue<Output>();
  private readonly size = { head: 0, tail: 0, lost: 0 };
  private unfinished = "";

  constructor(private readonly actor: string) {}

  add(at: Moment, chunk: string): void {
    const text = this.unfinished + chunk;
    const end = text.length > HALF ? text.lastIndexOf("\n") + 1 || text.length : text.lastIndexOf("\n") + 1;
    this.unfinished = text.slice(end);
    if (end > 0) this.keep(at, text.slice(0, end));
  }

  finish(at: Moment): Output[] {
    if (this.unfinished) this.keep(at, this.unfinished);
    const tail: Output[] = [];
    for (let entry = this.tail.shift(); entry; entry = this.tail.shift()) tail.push(entry);
    const [first] = tail;
    if (first && this.size.lost > 0) first.text = `[${this.size.lost} characters left out]\n${first.text}`;
    return [...this.head, ...tail];
  }

  private keep(at: Moment, whole: string): void {
    const { size } = this;
    const text = whole.length > HALF ? whole.slice(whole.indexOf("\n", whole.length - HALF) + 1).slice(-HALF) : whole;
    size.lost += whole.length - text.length;
    const entry = { at, actor: this.actor, text };
    if (size.head < HALF && size.lost === 0) {
      size.head += text.length;
      this.head.push(entry);
      return;
    }
    this.tail.push(entry);
    for (size.tail += text.length; size.tail > HALF; ) {
      const { length } = this.tail.shift()?.text ?? "";
      size.tail -= length;
      size.lost += length;
    }
  }
}
