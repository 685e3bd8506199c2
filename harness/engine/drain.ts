import type { Drain, EventRef } from "../model/history.js";
import type { Cast } from "./cast.js";
import { awaitConsumers, effectsOf } from "./consumers.js";
import type { Faults } from "./faults.js";
import { hopelessness } from "./hopeless.js";
import type { Setting } from "./setting.js";
import type { Stager } from "./stager.js";
import type { Waits } from "./waits.js";

/** The sinks are read as soon as the gates have seen every ack, and at this interval in any case. */
const READ_MS = 250;
/** With nothing missing and no fault, this many further publishes of one event show that they will not stop. */
const RESTLESS_ROUNDS = 20;
const FIRST_EVENTS = 3;
/** In free mode, first sends that keep coming stretch a deadline to this many times its length. */
const STRETCH = 4;
/** The first run waits this long for a relay that records its position on a timer, to learn that step. */
const TRIAL_MARK_MS = 3000;

/** Ends a run: heals the faults, lets the relays finish, and reads back what they delivered. */
export class Drainer {
  constructor(
    private readonly setting: Setting,
    private readonly cast: Cast,
    private readonly stager: Stager,
    private readonly faults: Faults,
    private readonly waits: Waits,
  ) {}

  async drain(): Promise<void> {
    const { recorder, subject, scheduler } = this.setting;
    const began = recorder.now();
    const hopeless = hopelessness(this.setting);
    await this.faults.heal();
    if (subject.config.promises.recovery === "on-restart") await this.restartRelays();
    for (const actor of this.cast.all) if (!actor.running) await actor.start();
    this.stager.finish("commit", true);
    const outcome = await scheduler.during(this.watch(hopeless));
    await this.stager.writer.review();
    await this.read();
    await this.faults.inspectSilenced();
    recorder.history.effects = await effectsOf(this.setting);
    recorder.history.drain = { began, ended: recorder.now(), ...outcome };
  }

  /** Restarting a live relay hides every hang, so this is done only where the config says that it is the way to recover. */
  private async restartRelays(): Promise<void> {
    const { faults, incidents } = this.setting.recorder.history;
    const lastFault = Math.max(0, ...faults.map(({ at, ended = at }) => ended));
    for (const { name } of this.cast.relays) {
      const started = incidents.findLast(({ actor, what }) => actor === name && what === "started")?.at ?? 0;
      if (started < lastFault) await this.faults.land({ do: "kill", actor: name });
    }
  }

  private async watch(hopeless: () => boolean): Promise<Omit<Drain, "began" | "ended">> {
    const { traffic, sinks, recorder, plan } = this.setting;
    const { stager, waits } = this;
    await this.cast.untilUp();
    await stager.untilIdle(() => {});
    await stager.writer.review();
    await this.read();
    const missing = (): EventRef[] => stager.owed.filter((event) => !sinks.hasArrived(event));
    const complete = stager.allOwed((event) => sinks.hasArrived(event));
    const delivered = (): boolean => complete() || (!stager.idle && missing().length === 0);
    // The usual deadline starts once a silenced connection has been given up at both ends, or has had its own.
    const began = performance.now();
    await this.readUntil(() => delivered() || !this.faults.anySilenced, plan.timing.silenceMs);
    const backlog = missing().length;
    const allowedMs = waits.allowanceMs(backlog, false);
    // A long backlog has more time only while the relays are at it.
    const pauseMs = waits.allowanceMs(Math.min(backlog, FIRST_EVENTS), false);
    await this.readUntil(() => delivered() || hopeless(), allowedMs, pauseMs);
    const deadlineMs = delivered() ? allowedMs : Math.floor((performance.now() - began) / 100) * 100;
    if (delivered()) {
      if (plan.timing.trial) await traffic.until(waits.allMarked(), TRIAL_MARK_MS);
      const outcome = await this.awaitQuiet();
      if (outcome === "settled") await awaitConsumers(this.setting, stager.owed, waits.allowanceMs(stager.owed.length));
      return { deadlineMs, outcome };
    }
    if (plan.timing.trial && sinks.arrivals === 0) return { deadlineMs, outcome: "expired" };
    const nudge = { event: recorder.history.events.length, missing: missing() };
    stager.stage({ do: "stage", events: [stager.ledger.freshAggregate] });
    await traffic.until(() => stager.idle, stager.startMs);
    const nudged = performance.now();
    const crawling = await this.readUntil(
      () => sinks.hasArrived(nudge.event) && waits.isQuiet(nudged, 3),
      plan.timing.recoveryMs,
    );
    const staged = stager.owed.includes(nudge.event);
    // The nudge may pass a backlog that is still on its way, which shows no loss.
    return { deadlineMs, outcome: "expired", nudge: staged && !crawling ? nudge : undefined };
  }

  /**
   * Reads the sinks until `done`, or until the relays have had `allowedMs` since their last first send or `pauseMs` since
   * their last publish. Says whether it gave up on relays that were still delivering.
   */
  private async readUntil(
    done: () => boolean,
    allowedMs: number,
    pauseMs = Number.POSITIVE_INFINITY,
  ): Promise<boolean> {
    const { traffic, recorder, sinks } = this.setting;
    const { activity, history } = recorder;
    const allAcked = this.stager.allOwed((event) => activity.isAcked(event));
    const began = performance.now();
    let [since, lastRead, arrived] = [began, activity.publishes, sinks.arrivals];
    // A relay may exit over a fault only now, and its new start is no part of its time.
    const readySince = this.cast.readyClock();
    const elapsed = (from: number): number => performance.now() - Math.max(from, readySince());
    while (!done()) {
      const idle = elapsed(since) >= allowedMs || elapsed(activity.lastPublishMs) >= pauseMs;
      // In lock-step the harness sets the pace, so only the time between two first sends is the relay's.
      const late = idle || (history.mode === "free" && elapsed(began) >= STRETCH * allowedMs);
      const news = (): boolean => allAcked() && activity.publishes !== lastRead;
      if (!late) await traffic.until(() => news() || done(), allAcked() ? READ_MS / 10 : READ_MS);
      lastRead = activity.publishes;
      await this.read();
      await this.faults.inspectSilenced();
      if (late) return !idle;
      await this.waits.ageIfStalled(since);
      if (sinks.arrivals > arrived) [since, arrived] = [performance.now(), sinks.arrivals];
    }
    return false;
  }

  private async awaitQuiet(): Promise<"settled" | "restless"> {
    const { traffic, recorder, plan } = this.setting;
    const { activity, history } = recorder;
    const endless = activity.mostPublishes + RESTLESS_ROUNDS * (1 + history.faults.length) * history.sinks.length;
    const quiet = (): boolean => this.waits.isQuiet(0);
    const allowedMs = 2 * this.waits.allowanceMs(history.events.length) + 3 * plan.timing.quietMs;
    await traffic.until(() => quiet() || activity.mostPublishes > endless, allowedMs);
    const publishing = performance.now() - activity.lastPublishMs < plan.timing.recoveryMs;
    return !quiet() && publishing ? "restless" : "settled";
  }

  private async read(): Promise<void> {
    await Promise.all([...this.setting.brokers.values()].map((broker) => broker.read()));
  }
}
