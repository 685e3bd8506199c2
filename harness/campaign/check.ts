import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { build } from "../engine/database-setup.js";
import type { Stack } from "../engine/stack.js";
import type { Listener, Logbook } from "../explore/logbook.js";
import { jobOf, readReplay } from "../explore/replay.js";
import type { Subject } from "../model/config.js";
import { messageOf, UsageError } from "../model/errors.js";
import { hashOf } from "../model/event-ids.js";
import { plural, seconds } from "../model/wording.js";
import { packageVersion } from "../system/package.js";
import { applyAccepted, type BaselineOptions, readAccepted } from "./accepted.js";
import { Battery, PARTS, type Scope } from "./battery.js";
import { doubtOver, whyLeftOut } from "./confirm.js";
import { findingsOf } from "./investigate.js";
import { Endurance, kindStates } from "./kind-states.js";
import { baseline } from "./profile.js";
import { Triage } from "./triage.js";
import type { Trial } from "./trial.js";
import { checkVerdict, NOT_EVERY_PROBE } from "./verdict.js";

const DEFAULT_RUNS = 20;

export interface CheckOptions extends BaselineOptions {
  /** Generated runs in the search. */
  runs?: number | undefined;
  /** Begin no run after this long, and until then go on searching. */
  forMs?: number | undefined;
  shard?: Scope["shard"];
  only?: Scope["parts"] | undefined;
  bail?: boolean | undefined;
  /** `false` gives each cell of the sweep a run of its own. */
  chain?: boolean | undefined;
  /** A folder of replay files to run as well. */
  replays?: string | undefined;
}

async function savedTrials(folder: string | undefined, subject: Subject): Promise<Trial[]> {
  if (folder === undefined) return [];
  const names = await readdir(folder).catch((error) => {
    throw new UsageError(`--replays: ${messageOf(error)}`);
  });
  const trials = names
    .filter((name) => name.endsWith(".json"))
    .sort()
    .map(async (name): Promise<Trial> => {
      const job = jobOf(await readReplay(join(folder, name)), subject);
      return { name: `saved/${name}`, exposes: [], actions: job.plan.actions, job };
    });
  return Promise.all(trials);
}

/** Reads what a check needs besides the services, so that a mistake shows at once. Gives the check itself. */
export async function prepareCheck(
  subject: Subject,
  options: CheckOptions,
): Promise<(stack: Stack, logbook: Logbook, listener: Listener) => Promise<void>> {
  const { config, file = "" } = subject;
  if (!config.relay) throw new UsageError(`${file}: a check needs a \`relay\`.`);
  const [accepted, saved] = [await readAccepted(options), await savedTrials(options.replays, subject)];
  const { runs = DEFAULT_RUNS, forMs, shard, only: parts = [...PARTS], bail = false, chain = true } = options;
  return async (stack, logbook, listener) => {
    const { seed, extra } = logbook;
    const identity = hashOf(
      packageVersion,
      config,
      seed,
      runs,
      forMs,
      parts,
      chain,
      saved.map(({ name }) => name),
    ).slice(0, 16);
    Object.assign(extra, { subject: config.name, shard: shard && { ...shard, of: identity } });
    listener.status("building");
    await build(stack, subject);
    const endMs = forMs === undefined ? undefined : performance.now() + forMs;
    listener.status("baseline");
    const { profile, runs: first } = await baseline(stack, subject, seed);
    const steps = profile.steps.get("a")?.length ?? 0;
    listener.note(
      `Baseline: ${plural(steps + profile.unswept, "step")} for 3 events, batches of up to ${profile.batch}, ready in ${seconds(profile.startMs)}.`,
    );
    const context = { subject, profile, seed };
    const endurance = new Endurance();
    const triage = new Triage(stack, context, logbook, { config: logbook.savedPath(file) }, listener, (trial, done) => {
      endurance.observe(trial, done);
      listener.status(`${logbook.size} runs made, ${plural(triage.suspects.size, "provisional finding")}`);
    });
    for (const [index, done] of first.entries())
      triage.record({ name: index === 0 ? "baseline" : "baseline/backlog", exposes: [], actions: [] }, done);
    const battery = new Battery(context, triage, { runs, endMs, shard, parts, bail, chain, saved }, stack.workers);
    // A relay that never stops publishing would show just that in every run, and take long over it.
    const restless = first.some(({ history }) => history.drain?.outcome === "restless");
    if (!restless) await battery.run(listener);
    if (triage.suspects.size > 0) listener.note(`Shrinking and confirming ${plural(triage.suspects.size, "finding")}.`);
    const { findings, unconfirmed } = await findingsOf(triage, context);

    const rows = logbook.runs;
    const made = new Set(rows.map(({ scenario }) => scenario));
    const unmade = battery.planned.filter(({ name }) => !made.has(name));
    const coverage = {
      points: battery.planned.filter(({ cell }) => cell).length,
      tried: rows.filter(({ cell, verdict }) => cell && verdict !== "inconclusive").length,
    };
    const skipped = PARTS.filter((part) => !parts.includes(part));
    const doubts = [
      ...triage.spoiled,
      ...(restless ? ["no fault was tried, since the relay never stops publishing even with none"] : []),
      ...[...unconfirmed].flatMap(([id, why]) => doubtOver(id, why) ?? []),
      ...rows
        .filter(({ scenario, verdict }) => scenario.startsWith("saved/") && verdict === "inconclusive")
        .map(({ scenario, reason }) => `${scenario}: ${reason}`),
      ...(unmade.some(({ name }) => name.startsWith("probe/")) ? [NOT_EVERY_PROBE] : []),
    ];
    const complete = unmade.length + skipped.length + doubts.length === 0;
    const status = await applyAccepted(findings, accepted, complete && !shard, options);
    Object.assign(extra, status, checkVerdict({ findings: status.findings, coverage, runs: rows }, doubts), {
      shard: extra.shard && { ...extra.shard, complete, leftToOthers: battery.leftToOthers },
      coverage,
      doubts,
      kinds: kindStates(context, rows, findings, endurance),
      measurements: endurance.measurements.sort((a, b) => a.name.localeCompare(b.name)),
      leftOut: [
        ...(restless ? ["every fault, since the relay never stops publishing even with none"] : []),
        ...skipped.map((part) => `the ${part} (--only)`),
        ...(unmade.length > 0
          ? [`${plural(unmade.length, "run")} (${bail && findings.length > 0 ? "--bail" : "--for"})`]
          : []),
        ...(coverage.points > 0
          ? ["each step's `after` point but the last, which no service can tell from the next step's `before`"]
          : []),
        ...(coverage.points > 0 && profile.unswept > 0
          ? [
              `${profile.unswept} of the relay's ${steps + profile.unswept} steps: of so many, the sweep takes the publishes and the first uses of each statement`,
            ]
          : []),
        ...[...unconfirmed].map(([id, why]) => whyLeftOut(id, why, profile.timing.recoveryMs)),
      ],
    });
  };
}
