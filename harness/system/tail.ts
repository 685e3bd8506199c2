import { stripVTControlCharacters } from "node:util";
import { shorten } from "../model/wording.js";

const KEPT = 8192;

/** Keeps the end of a stream of text, in bounded memory. It begins with a whole word, so that no secret is cut in two. */
export function outputTail(): { add(text: string): void; text(): string } {
  let kept = "";
  return {
    add(text) {
      kept += text;
      if (kept.length > 2 * KEPT) kept = kept.slice(-KEPT - 1);
    },
    text: () => (kept.length > KEPT ? kept.slice(-KEPT).replace(/^\S{0,500}(?=\s)/, "") : kept),
  };
}

/** The end of a program's output, indented, to follow a sentence in an error message. */
export function quoted(output: string): string {
  const lines = stripVTControlCharacters(output)
    .split("\n")
    .filter((line) => line.trim() && !/^\s+(at |\.\.\. \d+ more)/.test(line));
  return lines
    .slice(-15)
    .map((line) => `\n  | ${shorten(line.trimEnd(), 400)}`)
    .join("");
}
