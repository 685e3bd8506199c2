// The mechanical edits that make a mutant of a TypeScript file. They know nothing of outboxes or of the harness.
import ts from "typescript";

export interface Mutation {
  operator: string;
  start: number;
  end: number;
  replacement: string;
}

type Edit = Omit<Mutation, "operator">;

const SQL = /\b(SELECT|UPDATE|INSERT|DELETE)\b/;
const SQL_CLAUSES = /\bFOR UPDATE( SKIP LOCKED)?|\bSKIP LOCKED|\bORDER BY \w+(, \w+)*|\bON CONFLICT DO NOTHING/g;
const SQL_CONDITION_END = /^\s+(AND|ORDER|LIMIT|FOR|RETURNING)\b|^[`"]/;

const replacing = (node: ts.Node, replacement: string): Edit[] => [
  { start: node.getStart(), end: node.end, replacement },
];

const isAwaitStatement = (node: ts.Node): node is ts.AwaitExpression =>
  ts.isAwaitExpression(node) && ts.isExpressionStatement(node.parent) && inBlock(node.parent);

const inBlock = ({ parent }: ts.Node): boolean => ts.isBlock(parent);

/** A statement that can be taken out or moved without leaving a name undefined. */
const isMovable = (node: ts.Node): boolean =>
  inBlock(node) && (ts.isExpressionStatement(node) || (ts.isIfStatement(node) && !node.elseStatement));

function swapWithNext(node: ts.Node): Edit[] {
  const statements: readonly ts.Node[] = ts.isBlock(node.parent) ? node.parent.statements : [];
  const next = statements[statements.indexOf(node) + 1];
  if (!isMovable(node) || !next || !isMovable(next)) return [];
  // With no await in either, nothing else could run between the two.
  if (!/\bawait\b/.test(node.getText() + next.getText())) return [];
  return [{ start: node.getStart(), end: next.end, replacement: `${next.getText()} ${node.getText()}` }];
}

/** Where the SQL condition that begins at `start` ends. */
function conditionEnd(text: string, start: number): number {
  let [at, depth] = [start, 0];
  for (; at < text.length && (depth > 0 || !SQL_CONDITION_END.test(text.slice(at))); at++) {
    depth += Number(text[at] === "(") - Number(text[at] === ")");
    if (depth < 0) break;
  }
  return at;
}

/** A condition is made always true, and not cut out, so that the statement keeps its parameters. */
function dropSqlClauses(node: ts.Node): Edit[] {
  const text = ts.isStringLiteral(node) || ts.isTemplateLiteral(node) ? node.getText() : "";
  if (!SQL.test(text) && text.search(SQL_CLAUSES) < 0) return [];
  const edit = (from: number, to: number, replacement: string): Edit => ({
    start: node.getStart() + from,
    end: node.getStart() + to,
    replacement,
  });
  const clauses = [...text.matchAll(SQL_CLAUSES)].map(({ 0: clause, index }) => edit(index, index + clause.length, ""));
  const conditions = [...text.matchAll(/\b(WHERE|AND) /g)].map(({ 0: word, index }) => {
    const [from, to] = [index + word.length, conditionEnd(text, index + word.length)];
    return edit(from, to, `(true OR ${text.slice(from, to)})`);
  });
  return [...clauses, ...conditions];
}

const OPERATORS: Record<string, (node: ts.Node) => Edit[]> = {
  "drop an await": (node) => (isAwaitStatement(node) ? replacing(node, node.expression.getText()) : []),
  "swallow an error": (node) =>
    isAwaitStatement(node)
      ? replacing(node, `await Promise.resolve(${node.expression.getText()}).catch(() => {})`)
      : [],
  "delete a statement": (node) =>
    isMovable(node) || (inBlock(node) && ts.isThrowStatement(node)) ? replacing(node, ";") : [],
  "swap two statements": swapWithNext,
  "flip a condition": (node) => {
    const condition = ts.isIfStatement(node) ? node.expression : ts.isConditionalExpression(node) && node.condition;
    return condition ? replacing(condition, `!(${condition.getText()})`) : [];
  },
  "drop a SQL clause": dropSqlClauses,
  "drop an option": (node) =>
    ts.isPropertyAssignment(node) || ts.isShorthandPropertyAssignment(node) ? replacing(node, "...{}") : [],
  "drop a timeout": (node) =>
    ts.isIdentifier(node) && /TIMEOUT_MS$/.test(node.text) && !ts.isImportSpecifier(node.parent)
      ? replacing(node, "2 ** 30")
      : [],
};

/** Logging, and what only says goodbye to a server, cannot change what is delivered. */
function isAside(node: ts.Node): boolean {
  const { name } = node as ts.NamedDeclaration;
  return name?.getText() === "close" || (ts.isExpressionStatement(node) && node.getText().startsWith("console."));
}

export function mutationsOf(source: string): Mutation[] {
  const found: Mutation[] = [];
  const visit = (node: ts.Node): void => {
    if (isAside(node)) return;
    for (const [operator, edits] of Object.entries(OPERATORS))
      found.push(...edits(node).map((edit) => ({ operator, ...edit })));
    node.forEachChild(visit);
  };
  ts.createSourceFile("source.ts", source, ts.ScriptTarget.Latest, true).forEachChild(visit);
  return found;
}

export function mutated(source: string, { start, end, replacement }: Mutation): string {
  return source.slice(0, start) + replacement + source.slice(end);
}
