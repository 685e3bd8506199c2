import type { Config } from "./config.js";
import type { History } from "./history.js";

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

/** Makes a function that hides `secrets`, and any password in a URL or in SQL, also where "…" has cut one short. */
export function redactor(secrets: string[]): (text: string) => string {
  const spellings = secrets.flatMap((secret) => [
    secret,
    encodeURIComponent(Buffer.from(secret).toString()),
    JSON.stringify(secret).slice(1, -1),
  ]);
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  const hideStart = (part: string): string => {
    // A cut in the middle of a character leaves a replacement for it.
    const kept = part.replace(/\uFFFD$/, "");
    const length = Math.max(0, ...longestFirst.map((secret) => overlap(kept, secret)));
    return length > 0 ? kept.slice(0, -length) + HIDDEN : part;
  };
  return (text) =>
    longestFirst
      .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text)
      .split("…")
      .map((part, index, parts) => (index < parts.length - 1 ? hideStart(part) : part))
      .join("…")
      .replace(/(:\/\/[^\s:/@]{0,100}:)[^\s@/]{1,200}(?=[@…])/g, `$1${HIDDEN}`)
      .replace(/\b(password\s+')[^']*(?:''[^']*)*(?='(?!')|…)/gi, `$1${HIDDEN}`);
}

/** How much of the start of `secret` stands at the end of `text`. */
function overlap(text: string, secret: string): number {
  let length = Math.min(text.length, secret.length);
  while (length > 0 && !text.endsWith(secret.slice(0, length))) length--;
  return length;
}

/** Rewrites, in place, every text in a history that a process or a service had a hand in. */
export function redactHistory(history: History, redact: (text: string) => string): void {
  const known = new Map<string, string>();
  const repeated = (text: string): string => known.get(text) ?? known.set(text, redact(text)).get(text) ?? text;
  const ids = new Map<string, string>();
  // Message ids are compared, so two that differ only in what is hidden must still differ.
  const distinct = (id: string): string => {
    const hidden = redact(id);
    if (hidden !== id && !ids.has(id)) ids.set(id, `${hidden} #${ids.size + 1}`);
    return ids.get(id) ?? id;
  };
  for (const step of history.steps) {
    // A query's statement has lost its values already, and points are named by it.
    if (step.operation !== "query") step.statement = repeated(step.statement);
    step.detail = redact(step.detail);
    step.reply &&= repeated(step.reply);
  }
  for (const entry of history.output) entry.text = redact(entry.text);
  for (const transaction of history.transactions) transaction.error &&= redact(transaction.error);
  for (const { sends, unrecognised } of history.sinks) {
    if (unrecognised) unrecognised.sample = redact(unrecognised.sample);
    for (const send of sends) {
      send.altered &&= redact(send.altered);
      send.messageId &&= distinct(send.messageId);
    }
  }
  for (const incident of history.incidents) incident.detail &&= redact(incident.detail);
  for (const observation of history.observations) {
    observation.error &&= redact(observation.error);
    observation.rows = JSON.parse(JSON.stringify(observation.rows), (_, value) =>
      typeof value === "string" ? redact(value) : value,
    );
  }
  history.doubts = history.doubts.map(redact);
  history.spoiled &&= redact(history.spoiled);
}
