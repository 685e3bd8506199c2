import { messageOf } from "../model/errors.js";
import type { Drain, EventRef, Moment } from "../model/history.js";
import { plural } from "../model/wording.js";
import type { Actors } from "./actors.js";
import type { Ageing } from "./ageing.js";
import { awaitConsumers, effectsOf } from "./consumers.js";
import type { Needs } from "./context.js";
import { Ending, type Outcome, type Watched } from "./ending.js";
import { hopelessness } from "./hopeless.js";
import type { Injector } from "./injector.js";
import type { Marks } from "./marks.js";
import type { Stager } from "./stager.js";
import type { Waits } from "./waits.js";

/** The sinks are read as soon as the gates have seen every ack, and at this interval in any case. */
const READ_MS = 250;
/** An application that has yet to notice a dead connection fails a request or two. */
const RETRY_CANARY_MS = 100;
/** After a fault this long, a relay that backs off may pause for as long again. */
const LONG_FAULT_MS = 10_000;

export interface DrainParts {
  actors: Actors;
  stager: Stager;
  injector: Injector;
  waits: Waits;
  marks: Marks;
  ageing: Ageing;
}

type Context = Needs<
  "subject" | "plan" | "clock" | "journal" | "traffic" | "scheduler" | "sinks" | "rows" | "brokers" | "store"
>;

/** Carries out the ending of a run on its real actors and services. */
export class Drainer {
  private backlog: (Outcome & { began: Moment }) | undefined;
  private seen = { publishes: -1, commits: -1, missing: [] as EventRef[] };

  constructor(
    private readonly context: Context,
    private readonly parts: DrainParts,
  ) {}

  /** Heals the faults, restarts what was killed, and gives the backlog its time. */
  async drain(): Promise<void> {
    const { journal, subject, scheduler, plan } = this.context;
    const { injector, actors, stager, waits } = this.parts;
    const began = journal.now();
    const ending = this.ending(true);
    await injector.heal();
    if (subject.config.promises.recovery === "on-restart") await this.restartRelays();
    for (const actor of actors.all) if (!actor.running) await actor.start();
    stager.finish("commit", true);
    const watch = async (): Promise<Outcome> => {
      await actors.untilUp();
      await stager.untilIdle();
      const outcome = await ending().backlog();
      if (outcome.outcome !== "settled") return outcome;
      if (plan.timing.trial) await waits.firstMarks();
      await this.awaitConsumers();
      return outcome;
    };
    this.backlog = { began, ...(await scheduler.during(watch())) };
  }

  /** Ends a run that has been drained: sends the canary, and reads everything for the last time. */
  async finish(): Promise<void> {
    const { journal, scheduler, rows, subject, plan } = this.context;
    const { backlog } = this;
    if (!backlog) return;
    const halted = subject.config.promises.poison === "halts" && journal.history.events.some(({ poison }) => poison);
    const alive = backlog.outcome === "settled" && !halted && !plan.timing.trial;
    // The plan is over, and with it the need for an order that can be repeated.
    const last = alive ? await scheduler.during(this.canary(), () => true) : {};
    await this.read();
    await this.parts.stager.writer.review(true);
    const { deadLetters } = this.parts.stager;
    await deadLetters.read(true);
    this.parts.injector.finish();
    journal.ending({
      drain: { ...backlog, ...last, ended: journal.now() },
      parked: deadLetters.parked.length > 0 ? deadLetters.parked : undefined,
      effects: await effectsOf(this.context),
      changesUnread: rows.failure === undefined ? undefined : messageOf(rows.failure),
    });
  }

  private async canary(): Promise<Partial<Drain>> {
    const { journal, traffic, clock } = this.context;
    const { stager, waits } = this.parts;
    const [at, first] = [journal.now(), journal.history.events.length];
    const end = clock() + waits.allowanceMs(0);
    for (const aggregate of [stager.workload.freshAggregate, ...this.usedAggregate()]) {
      while ((await this.stageOne(aggregate)) === undefined && stager.idle && clock() < end)
        await traffic.until(() => false, RETRY_CANARY_MS);
    }
    const canary = { at, events: [...journal.history.events.keys()].slice(first) };
    if (!stager.owed.some((event) => event >= first)) {
      const { transactions, incidents, faults } = journal.history;
      const { by, error = "its request never ended" } = transactions.at(-1) ?? {};
      const since = faults.at(-1)?.at ?? 0;
      const exits = incidents.filter((one) => one.actor === by && one.what === "exited" && one.at > since);
      const why = exits.length > 0 ? `${error}. It ${exits.at(-1)?.detail} ${plural(exits.length, "time")}` : error;
      journal.doubt({
        kind: "unfinished",
        text: `after the faults were healed, the application could not write another event: ${why}`,
      });
    }
    const outcome = await this.ending(false)().canary();
    if (outcome.outcome === "settled") await this.awaitConsumers();
    const { late = outcome.late, deadlineMs = outcome.deadlineMs } = this.backlog?.late ? this.backlog : {};
    return { ...outcome, canary, late, deadlineMs };
  }

  /**
   * The aggregate for the second canary: the one that a fault most likely left blocked. It must have no open
   * transaction, and no poison or dead-lettered event.
   */
  private usedAggregate(): number[] {
    const { journal, rows } = this.context;
    const { events, transactions } = journal.history;
    const unsettled = events.filter(
      ({ transaction, poison }) => poison || transactions[transaction]?.outcome === "open",
    );
    const parked = this.parts.stager.deadLetters.parked.flatMap(({ event }) => events[event] ?? []);
    const taken = new Set([...unsettled, ...parked].map(({ aggregate }) => aggregate));
    const free = this.parts.stager.owed.filter((event) => !taken.has(events[event]?.aggregate ?? 0));
    const unmarked = rows.states.delivered && free.find((event) => !rows.looksDelivered(event));
    // A scenario's `stage` may be able to write an aggregate only once.
    if (!free.some((event) => (events[event]?.version ?? 0) > 1)) return [];
    const chosen = events[unmarked ?? free.at(-1) ?? -1];
    return chosen ? [chosen.aggregate] : [];
  }

  /** Stages one event, and returns it if it was committed. */
  private async stageOne(aggregate: number): Promise<EventRef | undefined> {
    const { stager } = this.parts;
    const event = this.context.journal.history.events.length;
    if (!stager.idle) return undefined;
    stager.workload.closing = true;
    stager.stage({ do: "stage", events: [aggregate] });
    await stager.untilIdle();
    stager.workload.closing = false;
    await this.read();
    return stager.owed.includes(event) ? event : undefined;
  }

  /** Gives a function that makes the `Ending` once the faults have been healed. */
  private ending(afterFaults: boolean): () => Ending {
    const { plan, journal, clock, traffic, sinks, rows, subject } = this.context;
    const { actors, stager, injector, waits, marks, ageing } = this.parts;
    const { activity } = traffic;
    const { history } = journal;
    const allAcked = stager.allOwed((event) => activity.isAcked(event));
    const watched: Watched = {
      clock,
      look: async (over) => {
        const news = (): boolean =>
          allAcked() &&
          (activity.publishes !== this.seen.publishes ||
            (activity.commits !== this.seen.commits && marks.state() === "pending"));
        const arriving = allAcked() && this.seen.missing.length > 0;
        await traffic.until(() => news() || over(), arriving ? READ_MS / 10 : READ_MS);
        await this.read();
      },
      missing: () => this.seen.missing,
      arrivals: () => sinks.arrivals,
      lastPublishMs: () => activity.lastPublishMs,
      mostPublishes: () => activity.mostPublishes,
      readyClock: () => actors.readyClock(),
      isQuiet: (since, windows) => waits.isQuiet(since, windows),
      anySilenced: () => injector.anySilenced,
      looksDelivered: (event) => rows.looksDelivered(event),
      marks: () => marks.state(),
      hopeless: hopelessness(this.context),
      ageIfStalled: (since) => ageing.ageIfStalled(Math.max(since, actors.upSince)),
      ageOverdue: (events) => ageing.ageOverdue(events),
      stageNudge: () => this.stageOne(stager.workload.freshAggregate),
    };
    return () => {
      const lengths = history.faults.map(({ at, ended = at, service }) => (service ? (ended - at) / 1000 : 0));
      const longestMs = Math.max(0, ...lengths);
      const backsOff = afterFaults && longestMs >= LONG_FAULT_MS && subject.config.promises.recoveryMs === undefined;
      return new Ending(watched, {
        ...plan.timing,
        free: plan.mode === "free" || !afterFaults,
        spareRounds: (1 + history.faults.length) * history.sinks.length,
        backOffMs: backsOff ? Math.round(longestMs) : 0,
      });
    };
  }

  /** Restarting a live relay hides every hang, so this is done only where the config says that it is the way to recover. */
  private async restartRelays(): Promise<void> {
    const { faults, incidents } = this.context.journal.history;
    const lastFault = Math.max(0, ...faults.map(({ at, ended = at }) => ended));
    for (const { name } of this.parts.actors.relays) {
      const started = incidents.findLast(({ actor, what }) => actor === name && what === "started")?.at ?? 0;
      if (started < lastFault) await this.parts.injector.land({ do: "kill", actor: name });
    }
  }

  private awaitConsumers(): Promise<boolean> {
    const { stager, waits } = this.parts;
    return awaitConsumers(this.context, stager.owed, waits.allowanceMs(stager.owed.length));
  }

  private async read(): Promise<void> {
    const { brokers, rows, sinks, traffic } = this.context;
    const { stager, injector } = this.parts;
    const { publishes, commits } = traffic.activity;
    await Promise.all([
      ...[...brokers.values()].map((broker) => broker.read()),
      rows.read(),
      injector.inspectSilenced(),
    ]);
    await stager.writer.review(false);
    await stager.deadLetters.read();
    this.seen = { publishes, commits, missing: stager.owed.filter((event) => !sinks.hasArrived(event)) };
  }
}
