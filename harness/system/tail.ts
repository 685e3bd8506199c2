import { stripVTControlCharacters } from "node:util";
import { shorten } from "../model/wording.js";

const KEPT = 8192;

/** Keeps the end of a stream of text, in bounded memory. It begins with a whole line, so that no secret is cut in two. */
export function outputTail(): { add(text: string): void; text(): string } {
  let kept = "";
  let unfinished = "";
  return {
    add(text) {
      const lines = (unfinished + text).split("\n").map((line) => shorten(line, KEPT / 2));
      unfinished = lines.pop() ?? "";
      if (lines.length > 0) kept += `${lines.join("\n")}\n`;
      if (kept.length > KEPT) kept = kept.slice(kept.indexOf("\n", kept.length - KEPT) + 1);
    },
    text: () => kept + unfinished,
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
