import { PLACEHOLDERS, placeholdersIn, SERVICE_GROUPS } from "../model/placeholders.js";
import { isMapping, nearest, type Path, type Problem, suggest } from "./problems.js";

type Group = keyof typeof PLACEHOLDERS;

const ENDPOINTS: Group[] = [...SERVICE_GROUPS, "config"];

/** The placeholders that have a value in each part of a config. The first match decides; elsewhere none has. */
const SCOPES: [RegExp, Group[]][] = [
  [/^stage\.(sql|copy\.row)\b/, ["event"]],
  [/^stage\.(http\.(url|headers|body)|command|env)\b/, ["event", "instance", ...ENDPOINTS]],
  [/^(stage|relay|consumers\.\d+)\.(command|env|files|ready\.(log|http))\b/, ["instance", ...ENDPOINTS]],
  [/^setup\.(command|env)\b/, ENDPOINTS],
];

const namesIn = (groups: Group[]): string[] =>
  groups.flatMap((group) => PLACEHOLDERS[group].map((name) => `${group}.${name}`));
const ALL = namesIn(Object.keys(PLACEHOLDERS) as Group[]);
const show = (name: string): string => `\${${name}}`;

function explain(name: string, groups: Group[]): string {
  if (groups.length === 0) return `${show(name)} has no value here: this key takes no placeholders.`;
  if (ALL.includes(name)) {
    return `${show(name)} has no value here. This key takes ${groups.map((one) => show(`${one}.…`)).join(", ")}.`;
  }
  const choices = namesIn(groups);
  const sameGroup = choices.filter((choice) => choice.split(".")[0] === name.split(".")[0]);
  const advice =
    sameGroup.length > 0 || nearest(name, choices).isSlip
      ? suggest(name, sameGroup.length > 0 ? sameGroup : choices, show)
      : `The nearest is ${show(nearest(name, choices).choice)}. Your own environment is not passed on; ` +
        "to give the process a literal ${, write $${.";
  return `${show(name)} is not a placeholder. ${advice}`;
}

function textProblems(text: string, path: Path): Problem[] {
  const place = path.join(".");
  const groups = SCOPES.find(([scope]) => scope.test(place))?.[1] ?? [];
  const allowed = namesIn(groups);
  const found = placeholdersIn(text);
  const wrong = new Map(found.filter(({ name }) => !allowed.includes(name)).map((one) => [one.name, one.offset]));
  const problems: Problem[] = [...wrong].map(([name, offset]) => {
    const near = /^.[^}\n]{0,80}\}?/.exec(text.slice(offset, offset + 90))?.[0] ?? "";
    return { path, near, message: near.endsWith("}") ? explain(name, groups) : `${near} has no closing }.` };
  });
  // Left alone, these would reach the relay as they stand.
  for (const [near, name = ""] of text.matchAll(/(?<!\$)(?:\$\{(?=[\w.]+[^}]*$)|\{\{ ?|\$\(?)([a-z]+\.[a-zA-Z]+)/g)) {
    if (allowed.includes(name)) problems.push({ path, near, message: `write the placeholder as ${show(name)}.` });
  }
  if (text.includes("\ufffd")) {
    problems.push({ path, near: "\ufffd", message: "has bytes that are not UTF-8. Save the file as UTF-8." });
  }
  if (text.includes("\0")) problems.push({ path, message: "has a NUL character. Remove it." });
  return problems;
}

/** Checks every text in a config. `skip` says which parts are already known to be wrong. */
export function placeholderProblems(value: unknown, skip: (path: Path) => boolean, path: Path = []): Problem[] {
  if (skip(path) || path[0] === "waive") return [];
  if (typeof value === "string") return textProblems(value, path);
  const entries = Array.isArray(value) ? [...value.entries()] : isMapping(value) ? Object.entries(value) : [];
  return entries.flatMap(([key, inner]) => placeholderProblems(inner, skip, [...path, key]));
}
