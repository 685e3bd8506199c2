import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { NetworkProxy } from "../adapters/toxiproxy/proxy.js";
import type { Link } from "../gate/link.js";
import { Contact } from "../launch/contact.js";
import type { Config } from "../model/config.js";
import { UsageError } from "../model/errors.js";
import { LIMITS } from "../model/limits.js";
import { mentions } from "../model/placeholders.js";
import { consumerCopies, relayName } from "../model/plan.js";
import { seconds } from "../model/wording.js";
import { freePort, releasePort } from "../system/ports.js";
import { type Scratch, scratchFolder } from "../system/scratch.js";
import { Actor, type ActorContext, type Part } from "./actor.js";
import type { Needs } from "./context.js";
import { openPorts, type Route } from "./ports.js";

export const APPLICATION = "app";
/** How long a relay with no `ready` condition may take to connect, the first time that it is tried. */
const CONNECT_MS = 10_000;

function partOf({ relay, stage, consumers }: Config, name: string): Part {
  const consumer = consumers.find((candidate) => consumerCopies(candidate).includes(name));
  if (consumer) return { name, role: "consumer", spec: consumer };
  if (name === APPLICATION && stage.command) {
    return { name, role: "application", spec: stage, serves: !!stage.http, onDemand: !stage.http };
  }
  const isRelay = Array.from({ length: LIMITS.instances }, (_, index) => relayName(index)).includes(name);
  if (relay && isRelay) return { name, role: "relay", spec: relay, serves: !!stage.http && !stage.command };
  const known = [relay && "a, b, c…", stage.command && APPLICATION, ...consumers.flatMap(consumerCopies)];
  throw new UsageError(
    `the plan names "${name}", but this config's processes are: ${known.filter(Boolean).join(", ")}`,
  );
}

/** Makes a run's actors, each behind a gate and proxies of its own, and waits for them. */
export class Actors {
  private readonly byName = new Map<string, Actor>();
  private scratch: Promise<Scratch> | undefined;
  private readonly contact: Contact;

  constructor(
    private readonly context: ActorContext & Needs<"lease" | "brokers" | "sinks" | "sidecars" | "scheduler" | "defer">,
  ) {
    const { stack, subject, journal, traffic, defer } = context;
    this.contact = new Contact(stack, subject, journal.history);
    defer(() => this.contact.end());
    defer(() => {
      const error = traffic.hold.error(0);
      if (error) throw error;
    });
  }

  get all(): Actor[] {
    return [...this.byName.values()];
  }

  get relays(): Actor[] {
    return this.all.filter(({ role }) => role === "relay");
  }

  /** Whether a relay has a publish under way, or a transaction open in which it has done some work. */
  get anyAtWork(): boolean {
    const { open } = this.context.traffic.log;
    const isWorking = (link: Link): boolean =>
      link.clientOpen &&
      ([...link.passages.keys()].some(({ operation }) => operation !== "query") || open.get(link)?.working === true);
    return this.relays.some(({ frozen, gate }) => !frozen && gate.links().some(isWorking));
  }

  async named(name: string): Promise<Actor> {
    return this.byName.get(name) ?? this.create(partOf(this.context.subject.config, name));
  }

  /** When the last actor became ready. While one is still starting, this is the present time. */
  get upSince(): number {
    return Math.max(0, ...this.all.map((actor) => actor.upSince ?? this.context.clock()));
  }

  /**
   * Begins a wait, and returns a function for the time from which its deadline counts. Time that a process spends
   * starting does not count, unless it is in a crash loop.
   */
  readyClock(): () => number {
    const { clock, plan, traffic } = this.context;
    const began = clock();
    this.forgetExits();
    return () => Math.max(began, this.upSince, plan.timing.unpaced ? traffic.activity.awakeSince() : 0);
  }

  async untilUp(): Promise<void> {
    this.forgetExits();
    const up = (): boolean => this.all.every(({ upSince }) => upSince !== undefined);
    await this.context.traffic.until(up, Number.POSITIVE_INFINITY);
  }

  /** Lets only this actor and those `alongside` run, until it is ready and they are all between two transactions. */
  async bringUp(actor: Actor, alongside: Actor[] = []): Promise<void> {
    const { scheduler, plan } = this.context;
    const running = [actor, ...alongside].map(({ name }) => name);
    const { log, http, sql } = actor.part.spec.ready;
    const connectMs = plan.timing.trial && (log ?? http ?? sql) === undefined ? CONNECT_MS : Number.POSITIVE_INFINITY;
    const silent = (): boolean =>
      actor.role === "relay" &&
      actor.readiness?.connected === false &&
      this.context.clock() - actor.startedMs > connectMs;
    actor.recentExits = 0;
    await scheduler.flow(
      ({ link }) => running.includes(link.actor),
      () => actor.upSince !== undefined || silent(),
    );
    if (actor.ready) return scheduler.park(running);
    if (!actor.running || actor.frozen || actor.recentExits > 0) return;
    const waited = seconds(this.context.clock() - actor.startedMs);
    throw actor.complaint(
      actor.readiness?.connected
        ? `did not meet its \`ready\` condition in ${waited}`
        : `connected to none of the addresses that it was given in ${waited}. Check that it reads the variables in ` +
            "its `env`; if it is only slow to start, give it a `ready` condition",
    );
  }

  /** Only the exits during one wait count towards a crash loop. */
  private forgetExits(): void {
    for (const actor of this.all) actor.recentExits = 0;
  }

  private async create(part: Part): Promise<Actor> {
    const { subject, traffic, journal, lease, sidecars, defer } = this.context;
    const actor = new Actor(part, this.context);
    const { gate, values } = actor;
    this.byName.set(actor.name, actor);
    traffic.actors.set(actor.name, actor);
    journal.actor({ name: actor.name, role: actor.role });
    Object.assign(values, sidecars, { "instance.name": actor.name, "config.dir": subject.folder });
    if (part.serves || mentions(part.spec, "instance.port")) {
      const port = await freePort();
      defer(() => releasePort(port));
      values["instance.port"] = `${port}`;
    }
    if (mentions(part.spec, "instance.dir") || Object.keys(part.spec.files).length > 0) {
      values["instance.dir"] = await this.folder(journal.history.actors.length);
    }
    const proxy: Route = async (service, { upstream }) => {
      const made = await NetworkProxy.create(lease.toxiproxy, upstream);
      defer(() => made.remove());
      actor.proxies.set(service, [...(actor.proxies.get(service) ?? []), made]);
      return made.address;
    };
    try {
      Object.assign(values, await openPorts(this.context, gate, proxy, "all"));
      actor.enclosure = await this.contact.enclose(part, values, (line) => journal.output(actor.name, line));
    } finally {
      defer(() => actor.kill().finally(() => gate.close()));
    }
    return actor;
  }

  private async folder(number: number): Promise<string> {
    this.scratch ??= scratchFolder("run").then((scratch) => {
      this.context.defer(() => scratch.remove());
      return scratch;
    });
    const path = join((await this.scratch).path, `instance-${number}`);
    await mkdir(path);
    return path;
  }
}
