import type { Controller, Link, Passage } from "../gate/link.js";
import type { Piece, Reply, WireError } from "../gate/wire.js";
import { PublishHold } from "../launch/publish-hold.js";
import type { Service } from "../model/config.js";
import { SubjectError } from "../model/errors.js";
import type { Step } from "../model/history.js";
import { LIMITS } from "../model/limits.js";
import { actorTitle, SERVICE_NAMES } from "../model/wording.js";
import type { Actor } from "./actor.js";
import type { Recorder } from "./recorder.js";
import type { Watch } from "./watch.js";

export type Rule = (passage: Passage) => boolean;

const NOTHING: Rule = () => false;
const TICK_MS = 10;
const STEPS_PER_EVENT = 20;

/** Stands at every gate of a run: holds each step until the scheduler's rule lets it pass, and has it recorded. */
export class Traffic implements Controller {
  readonly actors = new Map<string, Actor>();
  /** Steps that stay held whatever the rule. */
  readonly pinned = new Set<Passage>();
  readonly hold = new PublishHold(this.pinned);
  /** Each may claim a request that is about to pass, by pinning or cutting it. */
  readonly traps = new Set<Rule>();
  readonly refusing = new Set<Service>();
  watch: Watch | undefined;
  private rule: Rule = NOTHING;
  private readonly steps = new WeakMap<Passage, Step>();
  private failure: unknown;
  private ended = false;
  private sleepers: (() => void)[] = [];
  private readonly ticker = setInterval(() => this.tick(), TICK_MS);

  constructor(
    private readonly recorder: Recorder,
    private readonly signal: AbortSignal,
  ) {}

  /** Lets through what `rule` allows, from now on. With no rule, everything is held. */
  allow(rule: Rule = NOTHING): void {
    this.rule = rule;
    if (rule !== NOTHING) this.pump();
  }

  pump(): void {
    for (const actor of this.actors.values()) for (const link of actor.gate.links()) link.pump();
  }

  stepOf(passage: Passage): Step {
    const step = this.steps.get(passage);
    if (!step) throw new Error("a passage has no step");
    return step;
  }

  /** Resolves after the next event at a gate, or the next tick. Rejects once the run cannot go on. */
  async change(): Promise<void> {
    if (!this.failure) await new Promise<void>((resolve) => this.sleepers.push(resolve));
    this.signal.throwIfAborted();
    if (this.failure) throw this.failure;
  }

  /** Whether `condition` came true within `ms`. */
  async until(condition: () => boolean, ms: number): Promise<boolean> {
    for (const end = performance.now() + ms; !condition(); await this.change()) {
      if (performance.now() >= end) return false;
    }
    return true;
  }

  wake(): void {
    for (const resolve of this.sleepers.splice(0)) resolve();
  }

  /** Ends every wait, now and later, with `error`. */
  fail(error: unknown): void {
    this.failure ??= error;
    this.rule = NOTHING;
    clearInterval(this.ticker);
    this.wake();
  }

  /** The history is closed: what the clean-up does to the actors is no part of it. */
  end(): void {
    this.ended = true;
    this.fail(new Error("the run has ended"));
  }

  mayPass(passage: Passage): boolean {
    const { watch } = this;
    if (watch?.reached || this.pinned.has(passage) || this.actors.get(passage.link.actor)?.frozen) return false;
    if (!this.rule(passage)) return false;
    if (passage.state !== "offered") return true;
    watch?.consider(passage, this.stepOf(passage));
    if (watch?.reached || [...this.traps].some((trap) => trap(passage))) {
      this.wake();
      return false;
    }
    if (passage.request.operation === "publish") passage.refuse ??= this.refusalOf(passage);
    return true;
  }

  moved(passage: Passage, from: Passage["state"] | undefined, reply?: Reply): void {
    if (this.ended) return;
    const { recorder } = this;
    const step = recorder.moved(passage, from, reply);
    if (from === undefined) this.steps.set(passage, step);
    if (from === undefined && this.actors.get(step.actor)?.role === "relay") this.hold.offered(passage);
    if (passage.state === "done" && step.operation === "query" && step.outcome === "ok") {
      this.actors.get(step.actor)?.readiness?.note(step.statement);
    }
    this.watch?.moved(passage, from, step);
    if (recorder.steps.size > LIMITS.spareSteps + STEPS_PER_EVENT * recorder.history.events.length) {
      this.fail(new SubjectError(`the run was cut off after ${recorder.steps.size} steps`));
    }
    this.wake();
  }

  observed({ actor, service }: Link, { receipt, notice }: Piece): void {
    if (this.ended) return;
    const { recorder } = this;
    if (receipt) recorder.history.receipts.push({ at: recorder.now(), actor, ...receipt });
    if (recorder.activity.isConsumer(actor)) recorder.activity.lastConsumerMs = performance.now();
    else if (receipt) recorder.activity.lastWorkMs = performance.now();
    if (!notice) return;
    recorder.incident({ actor, what: notice, service });
    recorder.activity.streaming ||= notice === "streaming";
    this.actors.get(actor)?.readiness?.note(notice);
  }

  connected(link: Link): void {
    if (this.ended) return;
    this.recorder.connected(link);
    this.actors.get(link.actor)?.readiness?.noteConnection();
    if (this.actors.get(link.actor)?.role === "relay") this.hold.connected(link);
  }

  closed(link: Link, side: "client" | "server"): void {
    if (this.ended) return;
    if (side === "client") this.recorder.incident({ actor: link.actor, what: "disconnected", service: link.service });
    // What a client wrote before it closed may yet commit its transaction.
    else this.recorder.open.delete(link);
    this.wake();
  }

  garbled({ actor, service }: Link, error: WireError): void {
    const who = actorTitle(this.recorder.history, actor);
    const problem = `the gate could not read ${who}'s connection to ${SERVICE_NAMES[service]}: ${error.message}`;
    this.fail(new SubjectError(`${problem}. If the client uses TLS, turn that off.`));
  }

  private tick(): void {
    const error = this.hold.error();
    if (error && [...this.actors.values()].every(({ ready }) => ready)) this.fail(error);
    this.wake();
  }

  private refusalOf({ link, request }: Passage): Passage["refuse"] {
    if (this.refusing.has(link.service)) return "all";
    const poison = request.events.filter((event) => this.recorder.history.events[event]?.poison);
    return poison.length > 0 ? poison : undefined;
  }
}
