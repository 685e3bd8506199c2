import { messageOf, SubjectError, UsageError } from "../model/errors.js";
import type { Point } from "../model/plan.js";
import type { Actor } from "./actor.js";
import type { Cast } from "./cast.js";
import type { Faults } from "./faults.js";
import type { Follower } from "./follower.js";
import type { Setting } from "./setting.js";
import type { Stager } from "./stager.js";

const STALLED_MS = 500;
/** With no fault a pause is more likely a client's first connection, and ageing would have the relay send twice. */
const STALLED_UNDISTURBED_MS = 3000;

/** The ways in which a plan lets the actors run. Each wait ends on a condition, or at a deadline. */
export class Waits {
  constructor(
    private readonly setting: Setting,
    private readonly cast: Cast,
    private readonly stager: Stager,
    private readonly faults: Faults,
    private readonly follower: Follower | undefined,
  ) {}

  /**
   * Whether the relays have published nothing for `windows` quiet windows, counted from `since` at the earliest. Idle
   * polls show that a relay had the chance to; without them it may only have been starved, and is given longer.
   */
  isQuiet(since: number, windows = 1): boolean {
    const { recorder, plan } = this.setting;
    const { lastPublishMs, idlePolls } = recorder.activity;
    const quietMs = performance.now() - Math.max(since, lastPublishMs, this.cast.upSince);
    if (quietMs < plan.timing.quietMs * windows * (idlePolls >= 2 ? 1 : 3)) return false;
    if (this.follower?.awaitsRepeat) return false;
    return quietMs > plan.timing.recoveryMs || !this.cast.relays.some((relay) => this.isAtWork(relay));
  }

  /** The time that `events` may take, once everything is up. */
  allowanceMs(events: number, silenced = this.faults.anySilenced): number {
    const { recoveryMs, perEventMs, silenceMs } = this.setting.plan.timing;
    return recoveryMs + perEventMs * events + (silenced ? silenceMs : 0);
  }

  async reach(actor: string, point: Point, optional: boolean): Promise<boolean> {
    const { recorder, scheduler, traffic } = this.setting;
    const [began, overdue] = [performance.now(), this.deadline()];
    const allAcked = this.stager.allOwed((event) => recorder.activity.isAcked(event));
    const consumersQuiet = (): boolean =>
      (optional || !recorder.activity.isConsumer(actor)) && performance.now() - recorder.activity.lastConsumerMs > 500;
    const nothingLeft = (): boolean => allAcked() && this.isQuiet(began, optional ? 1 : 10) && consumersQuiet();
    let over = false;
    // A point in a recovery may come only once a timer has run out.
    const ageing = this.ageUntil(() => over || allAcked()).catch((error) => traffic.fail(error));
    const reached = await scheduler.reach(
      actor,
      point,
      () => overdue() || (nothingLeft() && !this.follower?.following),
    );
    over = true;
    traffic.wake();
    await ageing;
    if (!reached) await this.parkRelays();
    return reached;
  }

  runFor(ms: number): Promise<void> {
    const end = performance.now() + ms;
    return this.setting.scheduler.run(() => performance.now() >= end && !this.follower?.following);
  }

  /** A relay with a heartbeat never stops working, so this has an upper bound. */
  coast(quietMs: number): Promise<void> {
    const { recorder, scheduler, plan } = this.setting;
    const began = performance.now();
    const quiet = (): boolean =>
      performance.now() - Math.max(began, recorder.activity.lastWorkMs, this.cast.upSince) >= quietMs &&
      !this.cast.relays.some((relay) => relay.offers().some(({ request }) => request.operation !== "query"));
    const longestMs = Math.min(10 * quietMs + 500, quietMs + plan.timing.recoveryMs);
    const readySince = this.cast.readyClock();
    const over = (): boolean => performance.now() - readySince() > longestMs;
    return scheduler.run(() => (quiet() || over()) && !this.follower?.following);
  }

  async settle(untilMarked: boolean): Promise<void> {
    const { activity, history } = this.setting.recorder;
    const began = performance.now();
    const [allAcked, marked] = [this.stager.allOwed((event) => activity.isAcked(event)), this.allMarked()];
    const settled = (): boolean => allAcked() && this.isQuiet(began);
    const certain = (): boolean => (activity.streaming ? marked() : activity.hasMarkedAll(performance.now()));
    await this.recover(() => settled() && (certain() || !untilMarked));
    // A relay that has had all this time and recorded nothing will not: repeating those events is resending the table.
    const recorded = certain() || (untilMarked && !activity.streaming);
    // After a fault, an event may be acked and still wait under a lease while the relay marks others.
    if (settled() && recorded && history.faults.length === 0) history.marked.push(this.setting.recorder.now());
    await this.parkRelays();
  }

  async catchUp(untilMarked: boolean): Promise<void> {
    const { activity } = this.setting.recorder;
    const [allAcked, marked] = [this.stager.allOwed((event) => activity.isAcked(event)), this.allMarked()];
    const free = (): boolean => this.cast.relays.every((relay) => relay.ready && !this.isAtWork(relay));
    if (!(await this.recover(() => allAcked() && (marked() || !untilMarked) && free()))) {
      throw new SubjectError("the relay did not catch up in time");
    }
    await this.parkRelays();
  }

  async age(): Promise<void> {
    const { ageSql } = this.setting.subject.config.timers;
    if (ageSql === undefined) return;
    // A relay that is held at its gate may have rows locked. Those wait for the next time.
    await this.setting.database.rows(`SET LOCAL lock_timeout = 200; ${ageSql}`).catch((error) => {
      if (error.code !== "55P03" && error.code !== "40P01") throw new UsageError(`timers.ageSql: ${messageOf(error)}`);
    });
    const { recorder } = this.setting;
    recorder.history.aged ??= [];
    recorder.history.aged.push(recorder.now());
  }

  /** Ages the rows once the relays have had nothing to do for a while, in place of waiting for their timers. */
  async ageIfStalled(since: number): Promise<void> {
    const { recorder, plan } = this.setting;
    const idleMs = performance.now() - Math.max(since, recorder.activity.lastPublishMs, this.cast.upSince);
    const stalledMs = recorder.history.faults.length > 0 ? STALLED_MS : STALLED_UNDISTURBED_MS;
    if (idleMs > Math.max(plan.timing.quietMs, stalledMs)) await this.age();
  }

  /** Runs until `done`, and says whether that came within the deadline. */
  private recover(done: () => boolean): Promise<boolean> {
    return this.setting.scheduler.during(this.ageUntil(done, this.deadline()));
  }

  /** Ages the rows whenever the relays stall. Says whether `done` came before `overdue`. */
  private async ageUntil(done: () => boolean, overdue = (): boolean => false): Promise<boolean> {
    const began = performance.now();
    while (!(await this.setting.traffic.until(done, STALLED_MS / 2))) {
      if (overdue()) return false;
      await this.ageIfStalled(began);
    }
    return true;
  }

  /** Makes a test of whether the relays seem to have recorded all that they published. */
  allMarked(): () => boolean {
    const { activity } = this.setting.recorder;
    const allCheckpointed = this.stager.allOwed((event) => activity.checkpointed.has(event));
    return () => (activity.streaming ? allCheckpointed() : activity.markedSinceAck);
  }

  private parkRelays(): Promise<void> {
    return this.setting.scheduler.park(this.cast.relays.map(({ name }) => name));
  }

  private deadline(): () => boolean {
    const readySince = this.cast.readyClock();
    const { history } = this.setting.recorder;
    return () => performance.now() - readySince() > this.allowanceMs(history.events.length);
  }

  private isAtWork(relay: Actor): boolean {
    const { open } = this.setting.recorder;
    return (
      !relay.frozen &&
      relay.gate.links().some((link) => {
        const publishing = [...link.passages.keys()].some(({ operation }) => operation !== "query");
        return link.clientOpen && (publishing || open.get(link)?.working);
      })
    );
  }
}
