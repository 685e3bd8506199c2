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
    const room = this.tail.first || size.lost > 0 ? 0 : HALF - size.head;
    const head = whole.length <= room ? whole : whole.slice(0, whole.slice(0, room).lastIndexOf("\n") + 1);
    if (head) this.head.push({ at, actor: this.actor, text: head });
    size.head += head.length;
    const rest = whole.slice(head.length);
    if (!rest) return;
    const text = rest.length > HALF ? rest.slice(rest.indexOf("\n", rest.length - HALF) + 1).slice(-HALF) : rest;
    size.lost += rest.length - text.length;
    this.tail.push({ at, actor: this.actor, text });
    for (size.tail += text.length; size.tail > HALF; ) {
      const { length } = this.tail.shift()?.text ?? "";
      size.tail -= length;
      size.lost += length;
    }
  }
}
