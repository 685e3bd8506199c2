import { join, relative, resolve, sep } from "node:path";
import { earnedOver } from "../campaign/verdict.js";
import { type Run, repeatOf } from "../engine/run.js";
import type { Stack } from "../engine/stack.js";
import { hashOf } from "../model/event-ids.js";
import { GUARANTEE_NAMES } from "../model/guarantees.js";
import { type Replay, replayText, type SavedPath } from "../model/replay.js";
import type { GuaranteeState, Results, RunResult, Verdict } from "../model/results.js";
import { packageVersion } from "../system/package.js";

export const DEFAULT_SEED = 1;

/** How an invocation reports while it runs. */
export interface Listener {
  /** Prints a line that later output does not overwrite. */
  note(line: string): void;
  /** How far it has got. Each call replaces the last. */
  status(line: string): void;
  /** A scenario or a replay has finished. */
  finished(run: RunResult): void;
}

export function worst(verdicts: Verdict[]): Verdict {
  return verdicts.includes("fail")
    ? "fail"
    : verdicts.includes("inconclusive") || verdicts.length === 0
      ? "inconclusive"
      : "pass";
}

/** Each guarantee over many runs. A violation that a scenario expects says nothing about it. */
function guaranteesOver(runs: RunResult[]): Results["guarantees"] {
  const entries = GUARANTEE_NAMES.map((name): [string, GuaranteeState] => {
    const states = runs.filter(({ expected }) => !expected.includes(name)).map(({ guarantees }) => guarantees[name]);
    const under = [...new Set(states.flatMap((state) => state.under ?? []))].sort();
    const held = states.some(({ state }) => state === "held") ? ({ state: "held", under } as const) : undefined;
    return [
      name,
      states.find(({ state }) => state === "violated") ??
        held ??
        states[0] ?? { state: "not-tested", why: "no run tested it" },
    ];
  });
  return Object.fromEntries(entries) as Results["guarantees"];
}

/** Collects an invocation's runs and their replay files, so that there is a report however it ends. */
export class ResultStore {
  /** What the command adds to the results, or decides differently. */
  readonly extra: Partial<Results> = {};
  private readonly entries = new Map<string, { rank: number; run: RunResult }>();
  private readonly startedAt = new Date();

  constructor(
    readonly command: Results["command"],
    readonly seed: number,
    readonly folder: string,
    /** In a check of several configs their stores share these, and each puts its config's name in its files' names. */
    readonly replays = new Map<string, string>(),
    private readonly prefix = "",
  ) {}

  /** In the order of their ranks, whichever finished first. */
  get runs(): RunResult[] {
    return [...this.entries.values()].sort((a, b) => a.rank - b.rank).map(({ run }) => run);
  }

  get size(): number {
    return this.entries.size;
  }

  savedPath(file: string): SavedPath {
    const from = (folder: string): string => relative(folder, file).split(sep).join("/");
    return { fromCwd: from("."), fromReplay: from(resolve(join(this.folder, "replays"))) };
  }

  /** A run of the same name is replaced. */
  add(rank: number, result: Omit<RunResult, "replay">, done: Run, source: Replay["source"]): RunResult {
    const { scenario, violations } = result;
    const label = this.prefix + scenario;
    const slug = label
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "");
    // Two names may have one slug, unless they are made of plain words.
    const plain = /^[a-z0-9-]{1,60}(\/[a-z0-9-]{1,40})?$/.test(label) && !this.replays.has(`replays/${slug}.json`);
    const replay =
      this.entries.get(scenario)?.run.replay ??
      `replays/${plain ? slug : `${slug.slice(0, 70)}-${hashOf(label).slice(0, 6)}`}.json`;
    const { plan, schedule = [] } = repeatOf(done);
    const found = violations.map(({ guarantee, cause, message }) => ({ guarantee, cause, message }));
    this.replays.set(replay, replayText({ scenario, source, found, plan, schedule }));
    const run = { ...result, replay };
    this.entries.set(scenario, { rank, run });
    return run;
  }

  /** `stopped` says why the invocation ended early, if it did. */
  results(stack: Stack | undefined, stopped?: string): Results {
    const { runs, extra } = this;
    const verdict = extra.verdict ?? worst(runs.map((run) => run.verdict));
    return {
      formatVersion: 1,
      command: this.command,
      partial: stopped !== undefined,
      seed: this.seed,
      startedAt: this.startedAt.toISOString(),
      durationMs: Date.now() - this.startedAt.getTime(),
      provider: stack?.provider.name ?? "none",
      versions: { "outbox-crashtest": packageVersion, node: process.versions.node, ...stack?.versions },
      guarantees: this.command === "check" ? earnedOver(runs) : guaranteesOver(runs),
      findings: [],
      resolved: [],
      kinds: [],
      measurements: [],
      leftOut: [],
      ...extra,
      verdict: stopped !== undefined && verdict === "pass" ? "inconclusive" : verdict,
      reason: stopped ?? extra.reason,
      runs,
    };
  }
}
