import { isLosslessNumber, parse, stringify } from "lossless-json";
import type { StageAction } from "./plan.js";
import { shorten } from "./wording.js";

/** Relays add fields of their own to a payload. Ours sit under a key that none of them uses. */
const KEY = "crashtest";
const AWKWARD = JSON.stringify("Grüße, 世界 🚀 'single' \"double\" back\\slash\ttab\nline </script> $1 %s \u2028");

const FILLER = "0123456789 é ";
export const OVERSIZED_BYTES = 1_400_000;

export function payloadOf(id: string, label: string, style: StageAction["payload"] = "plain"): string {
  const fields = [`"id":"${id}"`, `"event":"${label}"`];
  // As a column that is too short would leave it.
  if (style === "malformed") return `{"id":"${id}","${KEY}":{${fields.join(",")}`;
  if (style !== "plain") {
    fields.push(`"text":${AWKWARD}`, `"big":9007199254740993`, `"mixed":[null,true,-0.25,"",{"empty":[]}]`);
  }
  const fillerBytes = { plain: 0, awkward: 0, large: 210_000, oversized: OVERSIZED_BYTES }[style];
  if (fillerBytes > 0) fields.push(`"filler":"${FILLER.repeat(fillerBytes / Buffer.byteLength(FILLER))}"`);
  return `{"id":"${id}","${KEY}":{${fields.join(",")}}}`;
}

/** JSON with its numbers kept exact, or undefined if `text` is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return parse(text, null, { onDuplicateKey: ({ newValue }) => newValue });
  } catch {
    return undefined;
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !isLosslessNumber(value);
}

/** Our part of every payload in `value`, which may wrap it in an envelope, a batch or a JSON string. */
function* payloadsIn(value: unknown, depth = 0): Generator<unknown> {
  if (depth > 32) return;
  if (typeof value === "string" && value.includes(KEY)) yield* payloadsIn(parseJson(value), depth + 1);
  if (!isObject(value)) return;
  if (Object.hasOwn(value, KEY)) yield value[KEY];
  for (const inner of Object.values(value)) yield* payloadsIn(inner, depth + 1);
}

function difference(path: string, staged: unknown, sent: unknown): string | undefined {
  if (isObject(staged) && isObject(sent) && Array.isArray(staged) === Array.isArray(sent)) {
    for (const key of new Set([...Object.keys(staged), ...Object.keys(sent)])) {
      const found = difference(`${path}.${key}`, staged[key], sent[key]);
      if (found) return found;
    }
    return undefined;
  }
  const [before, after] = [stringify(staged) ?? "nothing", stringify(sent) ?? "nothing"];
  return before === after
    ? undefined
    : `${path} was staged as ${shorten(before, 90)} and arrived as ${shorten(after, 90)}`;
}

/** Whether anything of a payload is in `body`, however altered. */
export function holdsPayload(body: string): boolean {
  return body.includes(KEY);
}

/** How the payload in `body` differs from the staged one, or undefined if it does not. */
export function alteration(staged: string, body: string): string | undefined {
  if (body.includes(staged)) return undefined;
  const parsed = parseJson(body);
  if (body === "") return "the body is empty";
  if (parsed === undefined) return `the body is not JSON: ${shorten(body, 90)}`;
  const [original] = payloadsIn(parseJson(staged));
  const differences = [...payloadsIn(parsed)].map((candidate) => difference(KEY, original, candidate));
  if (differences.length === 0) return `the payload is not in the body: ${shorten(body, 90)}`;
  return differences.includes(undefined) ? undefined : differences[0];
}
