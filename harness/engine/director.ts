import { messageOf, UsageError } from "../model/errors.js";
import type { Moment, Series } from "../model/history.js";
import { type Action, type FaultAction, relayName } from "../model/plan.js";
import { describeAction, describePoint } from "../model/wording.js";
import { within } from "../system/wait.js";
import { APPLICATION, Cast } from "./cast.js";
import { Drainer } from "./drain.js";
import { Faults } from "./faults.js";
import type { Follower } from "./follower.js";
import type { LockStep } from "./lock-step.js";
import type { Setting } from "./setting.js";
import type { Stager } from "./stager.js";
import { Waits } from "./waits.js";

const SQL_MS = 60_000;

/** Takes a run through its plan, one action at a time. */
export class Director {
  /** When each action began. */
  readonly moments: Moment[] = [];
  /** The indexes of the points that were not reached. */
  readonly missed: number[] = [];
  private readonly cast: Cast;
  private readonly faults: Faults;
  private readonly waits: Waits;
  private readonly drainer: Drainer;
  /** After an optional point that never came, faults land where they can. */
  private lenient = false;

  constructor(
    private readonly setting: Setting,
    private readonly stager: Stager,
    private readonly lockStep: LockStep | undefined,
    follower: Follower | undefined,
  ) {
    this.cast = new Cast(setting);
    this.faults = new Faults(setting, this.cast);
    this.waits = new Waits(setting, this.cast, stager, this.faults, follower);
    this.drainer = new Drainer(setting, this.cast, stager, this.faults, this.waits);
    // The next run on these servers must find them up.
    setting.defer(() => setting.stack.signal.aborted || this.faults.heal(({ do: what }) => what === "crash"));
  }

  async direct(): Promise<void> {
    const { plan, recorder } = this.setting;
    await this.startActors();
    const actions: Action[] = plan.actions.some((action) => action.do === "drain")
      ? plan.actions
      : [...plan.actions, { do: "drain" }];
    let skipping = false;
    for (const [index, action] of actions.entries()) {
      this.moments.push(recorder.now());
      // What follows a missed point would test something else, but the drain may still show a violation.
      skipping &&= action.do !== "drain";
      if (skipping) continue;
      this.lockStep?.beginAction(index);
      skipping = (await this.perform(action, actions[index + 1])) === "missed";
    }
  }

  /** One after another, so that it is always the same relay that gets there first. */
  private async startActors(): Promise<void> {
    const { subject, plan } = this.setting;
    const { stage, consumers } = subject.config;
    const relays = Array.from({ length: plan.relays }, (_, index) => relayName(index));
    for (const name of [...relays, ...(stage.command ? [APPLICATION] : []), ...consumers.map((one) => one.name)]) {
      const actor = await this.cast.named(name);
      await actor.start();
      await this.cast.bringUp(actor);
    }
  }

  private async perform(action: Action, next: Action | undefined): Promise<unknown> {
    const { stager, waits, cast } = this;
    switch (action.do) {
      case "stage":
        stager.stage(action);
        // A relay that stages for itself would otherwise be past the point before the wait for it began.
        if (action.background || (stager.inRelay && next?.do === "run-until")) return;
        return stager.complete(action.everyMs !== undefined);
      case "commit":
      case "rollback":
        stager.finish(action.do);
        return stager.complete(false);
      case "run-until":
        return this.runUntil(action);
      case "run-for":
        return waits.runFor(action.ms);
      case "coast":
        return waits.coast(action.quietMs);
      case "settle":
        return waits.settle(action.marked ?? false);
      case "catch-up":
        return waits.catchUp(action.marked);
      case "start": {
        const actor = await cast.named(action.actor);
        return actor.running || actor.start(action.env);
      }
      case "ready":
        return cast.bringUp(await cast.named(action.actor));
      case "thaw":
        return this.faults.heal((fault) => fault.do === "freeze" && fault.actor === action.actor);
      case "heal":
        return this.faults.heal();
      case "age":
        return waits.age();
      case "drain":
        return this.drainer.drain();
      case "sql":
        return this.observe(action.sql, action.name);
      case "sample":
        return this.sample(action);
      default:
        return this.land(action);
    }
  }

  private async runUntil({
    actor,
    point,
    optional = false,
  }: Action & { do: "run-until" }): Promise<"missed" | undefined> {
    const { title } = await this.cast.named(actor);
    const reached = await this.waits.reach(actor, point, optional);
    this.lenient = optional;
    if (!reached) this.missed.push(this.moments.length - 1);
    if (reached || optional) return undefined;
    this.setting.recorder.doubt(`${title} never reached the point "${describePoint(point)}"`);
    return "missed";
  }

  private async land(action: FaultAction): Promise<void> {
    if (action.do === "crash" && action.service === "postgres" && !this.stager.idle) await this.stager.complete(false);
    if ((await this.faults.land(action)) || this.lenient) return;
    this.setting.recorder.doubt(`the fault "${describeAction(action)}" had nothing to land on`);
  }

  private async observe(sql: string, name: string | undefined): Promise<void> {
    const { database, recorder } = this.setting;
    // A relay that is held at its gate would keep its locks for ever.
    const result = await within("the plan's SQL", SQL_MS, database.rows(sql)).then(
      (rows) => ({ rows: JSON.parse(JSON.stringify(rows.slice(0, 1000))), error: undefined }),
      (error) => ({ rows: [], error: messageOf(error) }),
    );
    if (name !== undefined) recorder.history.observations.push({ name, at: recorder.now(), ...result });
    else if (result.error) throw new UsageError(`the plan's SQL failed: ${result.error}\n${sql}`);
  }

  private sample({ name, unit, sql, everyMs }: Action & { do: "sample" }): void {
    const { database, recorder, traffic } = this.setting;
    const series: Series = { name, unit, points: [] };
    recorder.history.series.push(series);
    const take = async (): Promise<void> => {
      for (; ; await traffic.until(() => false, everyMs)) {
        // Postgres may be down for a while, which leaves a gap.
        const [row] = await database.rows(sql).catch(() => []);
        const [value = null] = Object.values(row ?? {});
        if (value !== null) series.points.push([recorder.now(), Number(value)]);
      }
    };
    // It ends when the run does.
    take().catch(() => {});
  }
}
