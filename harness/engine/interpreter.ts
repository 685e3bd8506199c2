import { isDatabase } from "../adapters/products.js";
import { messageOf, UsageError } from "../model/errors.js";
import type { Moment } from "../model/history.js";
import { databaseOf } from "../model/placeholders.js";
import { type Action, type FaultAction, relayName } from "../model/plan.js";
import { describeAction, describeRequest } from "../model/wording.js";
import { within } from "../system/wait.js";
import { Actors, APPLICATION } from "./actors.js";
import { Ageing } from "./ageing.js";
import { awaitConsumers } from "./consumers.js";
import type { RunContext } from "./context.js";
import { Drainer } from "./drain.js";
import type { Follower } from "./follower.js";
import { Injector } from "./injector.js";
import type { LockStep } from "./lock-step.js";
import { Marks } from "./marks.js";
import { Stager } from "./stager.js";
import { Waits } from "./waits.js";

const SQL_MS = 60_000;

/** A plan ends with a drain. Only actions that observe may follow the last. */
function withDrain(actions: Action[]): Action[] {
  const last = actions.findLast((action) => action.do !== "sql" && action.do !== "sample");
  return last?.do === "drain" ? actions : [...actions, { do: "drain" }];
}

/** Takes a run through its plan, one action at a time. */
export class PlanInterpreter {
  /** When each action began. */
  readonly moments: Moment[] = [];
  /** The indexes of the points that were not reached, and of a catch-up that ran out of time. */
  readonly missed: number[] = [];
  private readonly actors: Actors;
  private readonly stager: Stager;
  private readonly injector: Injector;
  private readonly ageing: Ageing;
  private readonly waits: Waits;
  private readonly drainer: Drainer;
  /** After an optional point that never came, a fault that cannot be injected does not make the run inconclusive. */
  private lenient = false;

  constructor(
    private readonly context: RunContext,
    idSpace: number,
    private readonly lockStep: LockStep | undefined,
    follower: Follower | undefined,
  ) {
    const actors = new Actors(context);
    const stager = new Stager(context, actors, idSpace);
    const injector = new Injector(context, actors);
    const explained = (): boolean => injector.anyInForce || injector.anySilenced || actors.anyAtWork;
    const ageing = new Ageing(context, (duringFault) => (duringFault || !explained() ? this.waits.unacked() : []));
    const parts = { actors, stager, injector, ageing, follower, marks: new Marks(context, stager) };
    [this.actors, this.stager, this.injector, this.ageing] = [actors, stager, injector, ageing];
    this.waits = new Waits(context, parts);
    this.drainer = new Drainer(context, { ...parts, waits: this.waits });
    // The next run on these servers must find them up.
    context.defer(
      () => context.stack.signal.aborted || injector.heal(({ do: what }) => what === "crash" || what === "failover"),
    );
  }

  async run(): Promise<void> {
    const { plan, journal, subject, brokers } = this.context;
    for (const service of [databaseOf(subject.config), ...brokers.keys()]) await this.injector.recordNodes(service);
    await this.startActors();
    const actions = withDrain(plan.actions);
    let skipping = false;
    for (const [index, action] of actions.entries()) {
      this.moments.push(journal.now());
      // What follows a missed point would test something else, but the drain may still show a violation.
      skipping &&= action.do !== "drain";
      if (skipping) continue;
      this.lockStep?.beginAction(index);
      skipping = (await this.perform(action, actions[index + 1])) === "missed";
    }
    await this.drainer.finish();
    for (const actor of this.actors.all) actor.measureLoad();
  }

  /** One after another, so that it is always the same relay that gets there first. */
  private async startActors(): Promise<void> {
    const { subject, plan, scheduler } = this.context;
    const { stage, consumers, timers } = subject.config;
    const relays = Array.from({ length: plan.relays }, (_, index) => relayName(index));
    // A relay that waited at its gate while the others start could lose its lease to them, with no fault injected.
    const mustRenew = timers.leaseMs !== undefined && relays.length > 1;
    for (const name of [...relays, ...(stage.command ? [APPLICATION] : []), ...consumers.map((one) => one.name)]) {
      const alongside = mustRenew ? this.actors.relays : [];
      const actor = await this.actors.named(name);
      // On a busy machine, a process waits for its turn to start.
      await (mustRenew ? scheduler.during(actor.start(), () => true) : actor.start());
      await this.actors.bringUp(actor, alongside);
    }
  }

  private async perform(action: Action, next: Action | undefined): Promise<unknown> {
    const { stager, waits, actors, injector } = this;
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
        return this.catchUp(action);
      case "start": {
        const actor = await actors.named(action.actor);
        return actor.running || actor.start(action.env);
      }
      case "ready":
        return actors.bringUp(await actors.named(action.actor));
      case "thaw":
        return injector.heal((fault) => fault.do === "freeze" && fault.actor === action.actor);
      case "heal":
        return injector.heal();
      case "age":
        return action.delivered ? this.ageing.ageDelivered(stager.owed) : this.ageing.age();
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

  private miss(text: string): "missed" {
    this.missed.push(this.moments.length - 1);
    this.context.journal.doubt({ kind: "not-reached", text });
    return "missed";
  }

  private async runUntil({
    actor,
    point,
    optional = false,
  }: Action & { do: "run-until" }): Promise<"missed" | undefined> {
    const { title } = await this.actors.named(actor);
    const reached = await this.waits.reach(actor, point, optional);
    this.lenient = optional;
    if (!reached && !optional) {
      const did = point.phase === "before" ? "sent" : "completed";
      return this.miss(`${title} never ${did} the request that the run was waiting for: ${describeRequest(point)}`);
    }
    if (!reached) this.missed.push(this.moments.length - 1);
    return undefined;
  }

  private async catchUp({ marked, withinMs }: Action & { do: "catch-up" }): Promise<"missed" | undefined> {
    const { context, waits, stager } = this;
    if (!(await waits.catchUp(marked, withinMs))) return this.miss("the relay did not catch up in time");
    if (context.subject.config.consumers.length === 0) return undefined;
    const applied = awaitConsumers(context, stager.owed, withinMs ?? waits.allowanceMs(stager.owed.length));
    return (await context.scheduler.during(applied)) ? undefined : this.miss("a consumer did not catch up in time");
  }

  private async land(action: FaultAction): Promise<void> {
    // Finish staging before the database goes down. In a failover only the harness's own writes need that, since an
    // application's COMMIT goes through its gate and may be left in doubt.
    const ends = action.do === "crash" || (action.do === "failover" && this.stager.direct);
    if (ends && isDatabase(action.service) && !this.stager.idle) await this.stager.complete(false);
    if ((await this.injector.land(action)) || this.lenient) return;
    const text = `the fault "${describeAction(action)}" could not be injected: the process, connection or request that it targets was not there, or cannot take this fault`;
    this.context.journal.doubt({ kind: "not-reached", text });
  }

  private async observe(sql: string, name: string | undefined): Promise<void> {
    const { store, journal } = this.context;
    // This needs a timeout: a relay that is held at its gate would never release the locks that the SQL may wait for.
    const result = await within("the plan's SQL", SQL_MS, store.rows(sql)).then(
      (rows) => ({ rows: JSON.parse(JSON.stringify(rows.slice(0, 1000))), error: undefined }),
      (error) => ({ rows: [], error: messageOf(error) }),
    );
    if (name !== undefined) journal.observation({ name, ...result });
    else if (result.error) throw new UsageError(`the plan's SQL failed: ${result.error}\n${sql}`);
  }

  private sample({ name, unit, sql, everyMs }: Action & { do: "sample" }): void {
    const { store, journal, traffic } = this.context;
    const record = journal.series(name, unit);
    const take = async (): Promise<void> => {
      for (; ; await traffic.until(() => false, everyMs)) {
        // The database may be down for a while, which leaves a gap.
        const [row] = await store.rows(sql).catch(() => []);
        const [value = null] = Object.values(row ?? {});
        if (value !== null) record(Number(value));
      }
    };
    // It ends when the run does.
    take().catch(() => {});
  }
}
