import { stripVTControlCharacters } from "node:util";

const KEPT = 8192;

/** Keeps the end of a stream of text, in bounded memory. */
export function outputTail(): { add(text: string): void; text(): string } {
  let kept = "";
  return {
    add(text) {
      kept += text;
      if (kept.length > 2 * KEPT) kept = kept.slice(-KEPT);
    },
    text: () => kept.slice(-KEPT),
  };
}

/** The end of a program's output, indented, to follow a sentence in an error message. */
export function quoted(output: string): string {
  const lines = stripVTControlCharacters(output)
    .split("\n")
    .filter((line) => line.trim() && !/^\s+(at |\.\.\. \d+ more)/.test(line));
  return lines
    .slice(-15)
    .map((line) => `\n  | ${line.trimEnd().slice(0, 400)}`)
    .join("");
}
