import type { RawMessage } from "./config.js";
import { isObject, parseJson } from "./payload.js";
import { plural } from "./wording.js";

const NAMES_SHOWN = 12;
/** A map's keys can be data, such as addresses or ids, so only those that read like a field's name are shown. */
const FIELD_NAME = /^[a-z_$][a-z_-]{0,39}$/i;

function listed(noun: string, names: string[]): string {
  const shown = names.filter((name) => FIELD_NAME.test(name)).slice(0, NAMES_SHOWN);
  if (shown.length === 0) return names.length > 0 ? plural(names.length, noun) : `no ${noun}s`;
  const more = names.length - shown.length;
  return `the ${noun}${names.length > 1 ? "s" : ""} ${shown.join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}

function shapeOf(body: Buffer): string {
  const text = body.toString();
  const value = parseJson(text);
  if (Array.isArray(value)) return `a JSON array of ${plural(value.length, "item")}`;
  if (isObject(value)) return `a JSON object with ${listed("field", Object.keys(value))}`;
  return /\uFFFD|[^\P{Cc}\s]/u.test(text) ? "binary" : "text";
}

/** A message's sizes, shape and field names, with none of its values. One that is not ours may be somebody's real data. */
export function outlineOf({ key, headers, body }: RawMessage): string {
  const keyed = key?.length ? `a key of ${plural(key.length, "byte")}` : "no key";
  const content = body.length > 0 ? `a body of ${plural(body.length, "byte")} (${shapeOf(body)})` : "an empty body";
  return `${keyed}, ${listed("header", Object.keys(headers))}, and ${content}`;
}
