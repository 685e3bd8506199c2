export interface Token {
  kind: "space" | "comment" | "string" | "name" | "dollar" | "word" | "other";
  text: string;
  start: number;
  /** A quote or comment that the text ends inside. */
  unclosed?: boolean;
}

const PLAIN: [Token["kind"], RegExp][] = [
  ["space", /\s+/y],
  ["comment", /--[^\n]*/y],
  ["word", /[A-Za-z_\u0080-\uffff][\w$\u0080-\uffff]*/y],
  ["other", /\d+/y],
];
const OPENING = /[eE]?'|"|\/\*|\$(?:[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$/y;

function matchAt(pattern: RegExp, sql: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(sql)?.[0];
}

/** The offset after the mark that brings the depth to 0. Marks that neither open nor close are escapes. */
function closingAfter(sql: string, from: number, marks: RegExp, close: string): number | undefined {
  let depth = 1;
  marks.lastIndex = from;
  for (let mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    if (mark[0] === "/*") depth++;
    else if (mark[0] === close && --depth === 0) return marks.lastIndex;
  }
  return undefined;
}

function enclosed(sql: string, opening: string, from: number): [Token["kind"], number | undefined] {
  if (opening === "/*") return ["comment", closingAfter(sql, from, /\/\*|\*\//g, "*/")];
  if (opening === '"') return ["name", closingAfter(sql, from, /""?/g, '"')];
  if (opening === "'") return ["string", closingAfter(sql, from, /''?/g, "'")];
  if (opening.endsWith("'")) return ["string", closingAfter(sql, from, /\\.|''?/gs, "'")];
  const closing = sql.indexOf(opening, from);
  return ["dollar", closing < 0 ? undefined : closing + opening.length];
}

/** The token of Postgres's SQL that begins at `start`. `name` is a quoted identifier; `dollar` a dollar quote. */
export function tokenAt(sql: string, start: number): Token {
  const opening = matchAt(OPENING, sql, start);
  if (opening) {
    const [kind, end] = enclosed(sql, opening, start + opening.length);
    return { kind, text: sql.slice(start, end), start, unclosed: end === undefined };
  }
  for (const [kind, pattern] of PLAIN) {
    const text = matchAt(pattern, sql, start);
    if (text) return { kind, text, start };
  }
  return { kind: "other", text: sql.charAt(start), start };
}

/** Outside quotes Postgres takes a no-break space for a letter, so it would become part of a name. */
export function hasNoBreakSpace({ kind, text }: Token): boolean {
  return (kind === "word" || kind === "space") && text.includes("\u00a0");
}

export function* tokensOf(sql: string): Generator<Token> {
  for (let at = 0; at < sql.length; ) {
    const token = tokenAt(sql, at);
    yield token;
    at += token.text.length;
  }
}
