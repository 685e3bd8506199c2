import type { History, Step } from "./history.js";
import type { Redact } from "./redactor.js";

export { secretsOf } from "./config-literals.js";
export { type Redact, redactor } from "./redactor.js";

/** The fields that hold only the harness's own words and ids, by their paths without indexes. All others are redacted. */
const STRUCTURAL = new Set([
  ...["mode", "order", "actors", "events", "faults", "effects", "series", "drain", "learned", "agedColumns"],
  ...["changes.table", "changes.kind", "changes.columns.name", "steps.boundary", "doubts.kind"],
  ...["transactions.by", "transactions.outcome", "receipts.actor", "receipts.via"],
  ...["steps.actor", "steps.service", "steps.operation", "steps.sinks", "steps.acks", "steps.outcome", "steps.ends"],
  ...["incidents.actor", "incidents.what", "incidents.service", "output.actor"],
  ...["sinks.name", "sinks.broker", "observations.name"],
]);

/** The fields that are only read by people. Any other may be compared, so its values stay as distinct as they were. */
const PROSE = new Set(["output.text", "steps.detail", "steps.reply", "sinks.sends.altered", "doubts.text"]);

const NOT_OURS = "Not recorded, because a message in it has no event of this run.";

/** A publish, or one message of it. */
interface Carrier {
  events: unknown[];
  messages?: Carrier[] | undefined;
}

const holdsForeign = ({ events, messages = [] }: Carrier): boolean =>
  events.length === 0 || messages.some(holdsForeign);

/**
 * Redacts every text in a history, but for the structural fields. It replaces the history's own fields and changes
 * nothing inside them, so a shallow copy that was made before keeps the original.
 */
export function redactHistory(history: History, redact: Redact): void {
  const rewritten = new Map<string, string>();
  const uses = new Map<string, number>();
  const distinct = (text: string): string => {
    const known = rewritten.get(text);
    if (known !== undefined) return known;
    const hidden = redact(text);
    if (hidden === text) return text;
    const count = (uses.get(hidden) ?? 0) + 1;
    uses.set(hidden, count);
    const unique = count === 1 ? hidden : `${hidden} #${count}`;
    rewritten.set(text, unique);
    return unique;
  };

  const ownText = (step: Step, key: string): string | undefined => {
    const { operation, statement, detail } = step;
    if (operation === "publish") return key === "detail" && holdsForeign(step) ? NOT_OURS : undefined;
    // A query's statement has lost its values already, and points are named by it.
    if (operation !== "query") return undefined;
    return key === "statement" ? statement : key === "detail" ? redact(detail, statement) : undefined;
  };

  const walk = (value: unknown, path: string): unknown => {
    if (typeof value === "string")
      return STRUCTURAL.has(path) ? value : PROSE.has(path) ? redact(value) : distinct(value);
    if (typeof value !== "object" || value === null || STRUCTURAL.has(path)) return value;
    if (Array.isArray(value)) return value.map((item) => walk(item, path));
    if (value instanceof Date) return value.toJSON();
    if (Buffer.isBuffer(value)) {
      const hidden = distinct(value.toString());
      return hidden === value.toString() ? value.toJSON() : hidden;
    }
    const copy: Record<string, unknown> = { ...value };
    if (path === "steps.messages" && holdsForeign(value as Carrier)) copy.key = null;
    for (const [key, inner] of Object.entries(copy)) {
      if (typeof inner !== "string" && typeof inner !== "object") continue;
      const own = path === "steps" ? ownText(value as Step, key) : undefined;
      copy[key] = own ?? walk(inner, path ? `${path}.${key}` : key);
    }
    return copy;
  };
  Object.assign(history, walk(history, ""));
}
