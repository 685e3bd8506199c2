import { Queue } from "../gate/queue.js";
import type { Moment, Output } from "../model/history.js";
import { LIMITS } from "../model/limits.js";
import { shorten } from "../model/wording.js";

const HALF = LIMITS.outputBytes / 2;
const LONGEST_LINE = HALF / 2;

/**
 * The beginning and the end of one actor's output. It is cut between lines, or with "…" at the end of a very long one,
 * because a secret that is cut anywhere else would not be recognised.
 */
export class OutputLog {
  private readonly head: Output[] = [];
  private readonly tail = new Queue<Output>();
  private readonly size = { head: 0, tail: 0, lost: 0 };
  private unfinished = "";

  constructor(private readonly actor: string) {}

  add(at: Moment, chunk: string): void {
    const lines = (this.unfinished + chunk).split("\n").map((line) => shorten(line, LONGEST_LINE));
    this.unfinished = lines.pop() ?? "";
    if (lines.length > 0) this.keep(at, `${lines.join("\n")}\n`);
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
    const text = rest.length > HALF ? rest.slice(rest.indexOf("\n", rest.length - HALF) + 1) : rest;
    size.lost += rest.length - text.length;
    this.tail.push({ at, actor: this.actor, text });
    for (size.tail += text.length; size.tail > HALF; ) {
      const { length } = this.tail.shift()?.text ?? "";
      size.tail -= length;
      size.lost += length;
    }
  }
}
