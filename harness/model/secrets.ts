import type { Config } from "./config.js";

const SECRET_NAME = /pass|pwd|secret|token|credential|(api|private|access|signing)_?key/i;
const HIDDEN = "***";
const SHORTEST = 4;

/** Literal values that a config gives under a name that suggests a secret: in env, a header, a flag or a file. */
export function secretsOf(part: Config | unknown, name = ""): string[] {
  if (Array.isArray(part)) {
    return part.flatMap((inner, index) => secretsOf(inner, /^--?[\w-]+$/.test(part[index - 1]) ? part[index - 1] : ""));
  }
  if (typeof part === "object" && part !== null) {
    return Object.entries(part).flatMap(([key, inner]) => secretsOf(inner, key));
  }
  if (typeof part !== "string") return [];
  const assigned = [...part.matchAll(/([\w.-]{1,80})[ \t]*[=:][ \t]*["']?([^\s"'&;]+)/g)];
  const inUrls = [...part.matchAll(/:\/\/[^\s:/@]*:([^\s@/]+)@/g)].map((match) => match[1] ?? "");
  return [
    ...(SECRET_NAME.test(name) || /^authorization$/i.test(name) ? [part] : []),
    ...assigned.flatMap(([, key = "", value = ""]) => (SECRET_NAME.test(key) ? [value] : [])),
    ...inUrls,
  ].filter((value) => value.length >= SHORTEST && !value.includes("${") && !/^(true|false|null|none)$/i.test(value));
}

/** Makes a function that hides `secrets`, and any password in a URL or in SQL. */
export function redactor(secrets: string[]): (text: string) => string {
  const spellings = secrets.flatMap((secret) => [
    secret,
    encodeURIComponent(Buffer.from(secret).toString()),
    JSON.stringify(secret).slice(1, -1),
  ]);
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) =>
    longestFirst
      .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text)
      .replace(/(:\/\/[^\s:/@]{0,100}:)[^\s@/]{1,200}@/g, `$1${HIDDEN}@`)
      .replace(/\b(password\s+)'[^']*'/gi, `$1'${HIDDEN}'`);
}
