// Turns violations into findings: confirms each, and reports it with its best counter-example.
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { mainFaults } from "../checkers/checker.js";
import { repeatOf } from "../engine/run.js";
import { remedyFor } from "../model/remedies.js";
import { type Finding, findingId, type Violation } from "../model/results.js";
import type { CaseSighting, CheckLog } from "./check-log.js";
import {
  type MakeRun,
  needsSecondRun,
  type Opinion,
  opinionOf,
  type Sighting,
  secondRun,
  withdrawn,
} from "./confirm.js";
import { CounterExamples } from "./counter-examples.js";
import { bySize } from "./shrink.js";
import type { Context } from "./test-case.js";
import { describeWorld, kindOf } from "./worlds.js";

/** A violation that few runs showed gets this many further runs before it counts as unconfirmed. */
const SECOND_CHANCES = 3;
/** Only this many confirming runs go at once, so that CPU load cannot cause their violations too. */
const SIDE_BY_SIDE = 3;

/** The violations in the confirming runs whose finding ids are not in `seen`, one for each id. */
function othersIn(opinions: Opinion[], seen: Violation[]): Sighting[] {
  const byId = new Map<string, Sighting>();
  for (const { run } of opinions)
    for (const violation of run.violations) byId.set(findingId(violation), { run, violation });
  for (const violation of seen) byId.delete(findingId(violation));
  return [...byId.values()];
}

export class Investigator {
  /** By the id of their violations. */
  readonly findings = new Map<string, Finding>();
  /** Violations that a recorded cause explains, by id. */
  readonly explained = new Map<string, string>();
  private readonly quietly = pLimit(SIDE_BY_SIDE);
  private readonly examples: CounterExamples;

  /**
   * `isAccepted` says whether a sighting would leave the check green, by a baseline file or a waiver. An `exhaustive`
   * investigation goes on after a finding that fails the check, to collect all the evidence for a baseline file.
   */
  constructor(
    private readonly context: Context,
    private readonly make: MakeRun,
    private readonly log: CheckLog,
    private readonly isAccepted: (sighting: CaseSighting) => boolean,
    private readonly exhaustive = false,
  ) {
    this.examples = new CounterExamples(context, make);
  }

  /** Investigates the pending sightings that `wanted` picks, and whatever else their second runs show. */
  async investigate(wanted: (sightings: CaseSighting[]) => boolean = () => true): Promise<void> {
    for (let ids = this.pendingIds(wanted); ids.length > 0; ids = this.pendingIds(wanted))
      await Promise.all(ids.map((id) => this.pursue(id)));
  }

  private pendingIds(wanted: (sightings: CaseSighting[]) => boolean): string[] {
    return [...this.log.pending].flatMap(([id, sightings]) => (wanted(sightings) ? id : []));
  }

  /**
   * Confirms the violations with this id. Those that would fail the check go first, so that an accepted bug with the
   * same id cannot hide them.
   */
  private async pursue(id: string): Promise<void> {
    let rest = (this.log.pending.get(id) ?? []).toSorted(
      (a, b) => bySize(a.run.spec.plan, b.run.spec.plan) || a.test.name.localeCompare(b.test.name),
    );
    this.log.pending.delete(id);
    const pursued = new Set<string | undefined>();
    while (rest.length > 0) {
      const known = this.findings.get(id);
      const isNews = ({ violation: { evidence } }: Sighting): boolean =>
        !known || (evidence !== undefined && !known.evidence?.includes(evidence) && !pursued.has(evidence));
      const pressing = rest.filter((sighting) => !this.isAccepted(sighting) && isNews(sighting));
      if (known && pressing.length === 0) break;
      const candidates = pressing.length > 0 ? pressing : rest;
      const first = candidates[0] as CaseSighting;
      const finding = await this.findingOf(id, candidates);
      if (!finding) {
        rest = rest.filter((sighting) => !candidates.includes(sighting));
        continue;
      }
      this.findings.set(id, {
        ...finding,
        seen: known?.seen ?? 0,
        saved: known?.saved,
        evidence: [...(known?.evidence ?? []), ...(finding.evidence ?? [])],
      });
      pursued.add(first.violation.evidence);
      // A run with several faults may shrink to an accepted bug, which says nothing of the other runs.
      const shown = { ...first, violation: { ...first.violation, evidence: finding.evidence?.[0] } };
      if (!this.exhaustive && !this.isAccepted(shown)) break;
    }
    const finding = this.findings.get(id);
    if (!finding) return;
    // A run with several faults does not show which of them mattered.
    const plain = rest.filter(({ run, hurried }) => !hurried && mainFaults(run.history).length <= 1);
    const evidence = [...(finding.evidence ?? []), ...plain.flatMap(({ violation }) => violation.evidence ?? [])];
    finding.evidence = [...new Set(evidence)].sort();
    finding.seen += rest.length;
    finding.saved ||= rest.some(({ test }) => test.part === "saved") || undefined;
  }

  private async findingOf(id: string, candidates: CaseSighting[]): Promise<Finding | undefined> {
    const best = await this.examples.surest(id, candidates);
    const shown = await this.confirm(best.sighting, candidates);
    if (!shown) return undefined;
    const { run, violation } = shown;
    const same = isDeepStrictEqual(repeatOf(run).plan, repeatOf(best.sighting.run).plan);
    const replays = same ? best.rate : await this.examples.rateOf(id, shown);
    const { world = {} } = run.spec.plan;
    const always = same && best.shrunk && replays.reproduced === replays.tried;
    const worldly = always && (await this.examples.needsItsWorld(id, best.sighting)) ? kindOf(world) : undefined;
    const name = `finding/${id}`;
    // The finding's own violation comes first, for whoever reads only one.
    const violations = [violation, ...run.violations.filter((other) => other !== violation && !other.needsConfirming)];
    const replay = this.log.write(
      { name, part: "finding", exposes: [], actions: [] },
      { ...run, violations, doubts: [] },
      true,
    );
    const { guarantee, kind, message, evidence } = violation;
    return {
      id: worldly ? `${guarantee}/${worldly}` : id,
      covers: worldly && [id],
      guarantee,
      kind: worldly ?? kind,
      evidence: evidence === undefined ? [] : [evidence],
      message: worldly ? `With ${describeWorld(world)}: ${message}` : message,
      remedy: remedyFor(
        worldly ? { ...violation, kind: worldly, cause: worldly } : violation,
        this.context.subject.config,
      ),
      run: name,
      replay,
      replays,
      seen: 0,
      status: "new",
    };
  }

  /**
   * Finds a run that confirms the violation. One id can mean a slow recovery in one run and no recovery in another, so
   * the violation is dismissed only after every run that showed it has been repeated.
   */
  private async confirm(smallest: Sighting, candidates: CaseSighting[]): Promise<Sighting | undefined> {
    const opinionOn = async (sighting: Sighting & { second?: boolean }): Promise<Opinion> => {
      const { run, violation, second } = sighting;
      if (!needsSecondRun(sighting)) return { is: "confirmed", run, violation };
      const opinion = await this.quietly(async () => opinionOf(sighting, await secondRun(this.make, run)));
      // The causes of one bug can differ from run to run. This was the third in a row to violate the guarantee.
      const third = second && opinion.run.violations.some(({ guarantee }) => guarantee === violation.guarantee);
      return third && opinion.is === "explained" ? { is: "confirmed", run, violation } : opinion;
    };
    const opinions = new Map<Sighting, Opinion[]>();
    const unhurried = candidates.filter(({ hurried }) => !hurried);
    const inTurn = [...unhurried, ...candidates.filter(({ hurried }) => hurried)].filter((one) => one !== smallest);
    for (let batch = [smallest]; batch.length > 0; batch = inTurn.splice(0, SIDE_BY_SIDE)) {
      const given = await Promise.all(batch.map(opinionOn));
      for (const [index, sighting] of batch.entries()) {
        const all = [...(opinions.get(sighting) ?? []), given[index] as Opinion];
        opinions.set(sighting, all);
        // A race may need several tries to show again.
        const again =
          all.length < SECOND_CHANCES && unhurried.length < SECOND_CHANCES && all.at(-1)?.run.violations.length === 0;
        if (again && unhurried.includes(sighting as CaseSighting) && !all.at(-1)?.run.history.drain?.late)
          inTurn.push(sighting as CaseSighting);
      }
      const shown = given.find((opinion) => opinion.is === "confirmed");
      if (!shown) continue;
      for (const [sighting, all] of opinions) {
        const { test, run } = candidates.find((one) => one === sighting) ?? (candidates[0] as CaseSighting);
        for (const other of othersIn(all, run.violations)) this.log.sight({ ...other, test, second: true });
      }
      return shown;
    }
    for (const sighting of candidates) this.dismiss(sighting, opinions.get(sighting) ?? []);
    return undefined;
  }

  /** Removes an unconfirmed violation from its run. If nothing explains it, it leaves a doubt behind. */
  private dismiss({ test, run, violation, second }: CaseSighting, opinions: Opinion[]): void {
    const opinion = opinions.find(({ is }) => is === "explained") ?? opinions[0];
    if (!opinion || opinion.is === "confirmed") return;
    this.log.forget([violation]);
    const id = findingId(violation);
    const others = othersIn(opinions, [violation]);
    // If every rerun shows a different violation, something is wrong even though none is confirmed.
    const why =
      opinion.is === "unexplained"
        ? opinion.why
        : second && others.length > 0
          ? "each rerun showed a different violation"
          : undefined;
    if (why === undefined) this.explained.set(id, opinion.why);
    // A violation that only a confirming run showed is not in the case's result, but its doubt must be recorded there.
    const latest = this.log.unsettled.get(test) ?? (why === undefined ? undefined : withdrawn(run, run.violations));
    if (latest) {
      const own = latest.violations.filter((one) => findingId(one) === id);
      const rest = withdrawn(latest, own.length > 0 || why === undefined ? own : [violation], why);
      const open = rest.violations.length > 0 || rest.doubts.some(({ kind }) => kind === "unconfirmed");
      const settled = !open && !second;
      this.log.write(test, settled ? opinion.run : rest, !settled);
    }
    if (!second) for (const other of others) this.log.sight({ ...other, test, second: true });
  }
}
