import { z } from "zod";
import { UsageError } from "./errors.js";
import { GUARANTEE_NAMES } from "./guarantees.js";
import { planSchema, scheduleSchema } from "./plan.js";

const FORMAT_VERSION = 1;

/** Paths are given twice: from the working directory, and from the replay file's own folder. */
const path = z.object({ fromCwd: z.string(), fromReplay: z.string() });

const replaySchema = z.object({
  formatVersion: z.literal(FORMAT_VERSION),
  /** The name of the run that was saved. */
  scenario: z.string(),
  /** A replay names what was tested and does not copy it, so it holds no secret and runs the relay as it is now. */
  source: z.union([z.object({ config: path }), z.object({ scenario: z.string(), file: path.optional() })]),
  /** What the saved run showed. */
  found: z.array(z.object({ guarantee: z.enum(GUARANTEE_NAMES), cause: z.string(), message: z.string() })),
  plan: planSchema,
  schedule: scheduleSchema,
});

export type Replay = z.infer<typeof replaySchema>;
export type SavedPath = z.infer<typeof path>;

export function replayText(replay: Omit<Replay, "formatVersion">): string {
  const { plan, schedule, ...head } = replay;
  const rows = (items: unknown[], indent: string): string =>
    items.length === 0
      ? "[]"
      : `[\n${items.map((item) => `${indent}  ${JSON.stringify(item)}`).join(",\n")}\n${indent}]`;
  // One line for each action and step, so that a person can read the file and a diff stays small.
  return `${JSON.stringify(
    { formatVersion: FORMAT_VERSION, ...head, plan: { ...plan, actions: 0 }, schedule: 0 },
    null,
    2,
  )
    .replace(/^ {4}"actions": 0/m, () => `    "actions": ${rows(plan.actions, "    ")}`)
    .replace(/^ {2}"schedule": 0/m, () => `  "schedule": ${rows(schedule, "  ")}`)}\n`;
}

/** `label` names the file in errors. */
export function parseReplay(text: string, label: string): Replay {
  let value: { formatVersion?: unknown } | null;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${label} is not a replay file: ${(error as Error).message}`);
  }
  if (typeof value?.formatVersion === "number" && value.formatVersion > FORMAT_VERSION) {
    throw new UsageError(
      `${label} was written by a newer outbox-crashtest (format ${value.formatVersion}). Upgrade to run it.`,
    );
  }
  const result = replaySchema.safeParse(value);
  if (result.success) return result.data;
  const problems = new z.ZodError(result.error.issues.slice(0, 5));
  throw new UsageError(`${label} is not a replay file:\n${z.prettifyError(problems)}`);
}
