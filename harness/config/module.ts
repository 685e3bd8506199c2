import { isModuleNamespaceObject } from "node:util/types";
import { messageOf, UsageError } from "../model/errors.js";
import { lineAt } from "../model/lines.js";
import { PLACEHOLDERS } from "../model/placeholders.js";
import type { Problem, Source } from "./problems.js";

/** The default export of a TypeScript or JavaScript module, or `module.exports`. */
export async function defaultExportOf(file: string): Promise<unknown> {
  // Loading a compiler takes longer than reading any YAML config.
  const { createJiti } = await import("jiti");
  // Its cache would be a folder left in the user's project, or shared with other users.
  const jiti = createJiti(file, { fsCache: false, interopDefault: false });
  const exported = await jiti.import<{ default?: unknown; __esModule?: boolean } | null>(file);
  return isModuleNamespaceObject(exported) || exported?.__esModule ? exported?.default : exported;
}

const literally = (text: string): string => text.replace(/[^\w]/g, "\\$&");

/** Finds each key of the path after the one before it. That is right for an object literal, as most configs are. */
function lineIn(text: string, { path, near }: Problem): number | undefined {
  let offset: number | undefined;
  let skip = 0;
  for (const key of path) {
    if (typeof key === "number") {
      skip = key;
      continue;
    }
    const from = offset ?? Math.max(0, text.search(/export default|module\.exports/));
    const pattern = new RegExp(`(?<![\\w$.])${literally(String(key))}["']?\\s*:`, "g");
    const all = [...text.matchAll(pattern)].map((match) => match.index);
    const later = all.filter((index) => index >= from);
    offset = later[Math.min(skip, later.length - 1)] ?? all[0] ?? offset;
    skip = 0;
  }
  const found = near ? text.indexOf(near, offset) : -1;
  if (found >= 0) return lineAt(text, found);
  return offset === undefined ? undefined : lineAt(text, offset);
}

export async function moduleSource(label: string, file: string, text: string): Promise<Source> {
  try {
    return { label, value: await defaultExportOf(file), lineOf: (problem) => lineIn(text, problem) };
  } catch (error) {
    const line = new RegExp(`${literally(file)}:(\\d+)`).exec(error instanceof Error ? `${error.stack}` : "")?.[1];
    const group = /^(\w+) is not defined/.exec(messageOf(error))?.[1] ?? "";
    const advice = Object.hasOwn(PLACEHOLDERS, group)
      ? `. Between backticks JavaScript fills \${${group}.…} itself: write \\\${${group}.…}, or use plain quotes.`
      : "";
    throw new UsageError(`${label}${line ? `:${line}` : ""}: ${messageOf(error)}${advice}`, { cause: error });
  }
}
