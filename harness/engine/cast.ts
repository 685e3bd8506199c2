import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { PostgresWire } from "../adapters/postgres/wire.js";
import { NetworkProxy } from "../adapters/toxiproxy/proxy.js";
import { Contact } from "../launch/contact.js";
import type { Config, Service } from "../model/config.js";
import { UsageError } from "../model/errors.js";
import { LIMITS } from "../model/limits.js";
import { mentions } from "../model/placeholders.js";
import { relayName } from "../model/plan.js";
import { seconds } from "../model/wording.js";
import { freePort, releasePort } from "../system/ports.js";
import { type Scratch, scratchFolder } from "../system/scratch.js";
import { Actor, type Casting } from "./actor.js";
import type { Setting } from "./setting.js";

export const APPLICATION = "app";
/** How long a relay with no `ready` condition may take to connect, the first time that it is tried. */
const CONNECT_MS = 10_000;

function castingOf({ relay, stage, consumers }: Config, name: string): Casting {
  const consumer = consumers.find((candidate) => candidate.name === name);
  if (consumer) return { name, role: "consumer", spec: consumer };
  if (name === APPLICATION && stage.command) {
    return { name, role: "application", spec: stage, serves: !!stage.http, onDemand: !stage.http };
  }
  const isRelay = Array.from({ length: LIMITS.instances }, (_, index) => relayName(index)).includes(name);
  if (relay && isRelay) return { name, role: "relay", spec: relay, serves: !!stage.http && !stage.command };
  const known = [relay && "a, b, c…", stage.command && APPLICATION, ...consumers.map((one) => one.name)];
  throw new UsageError(`the plan names "${name}", but this config's actors are: ${known.filter(Boolean).join(", ")}`);
}

/** Makes a run's actors, each behind a gate and proxies of its own, and waits for them. */
export class Cast {
  private scratch: Promise<Scratch> | undefined;
  private readonly contact: Contact;

  constructor(private readonly setting: Setting) {
    const { stack, subject, recorder, traffic, defer } = setting;
    this.contact = new Contact(stack, subject, recorder.history);
    defer(() => this.contact.end());
    defer(() => {
      const error = traffic.hold.error(0);
      if (error) throw error;
    });
  }

  get all(): Actor[] {
    return [...this.setting.traffic.actors.values()];
  }

  get relays(): Actor[] {
    return this.all.filter(({ role }) => role === "relay");
  }

  async named(name: string): Promise<Actor> {
    return this.setting.traffic.actors.get(name) ?? this.create(castingOf(this.setting.subject.config, name));
  }

  /** Since when the actors have all been ready, which is now while one is starting. */
  get upSince(): number {
    return Math.max(0, ...this.all.map((actor) => actor.upSince ?? performance.now()));
  }

  /** Begins a wait. Gives the time from which its deadline counts, which leaves out every start but a crash loop's. */
  readyClock(): () => number {
    const began = performance.now();
    this.forgetExits();
    return () => Math.max(began, this.upSince);
  }

  async untilUp(): Promise<void> {
    this.forgetExits();
    const up = (): boolean => this.all.every(({ upSince }) => upSince !== undefined);
    await this.setting.traffic.until(up, Number.POSITIVE_INFINITY);
  }

  /** Lets only this actor run, until it is ready and between two transactions. */
  async bringUp(actor: Actor): Promise<void> {
    const { scheduler, plan } = this.setting;
    const { log, http, sql } = actor.casting.spec.ready;
    const connectMs = plan.timing.trial && (log ?? http ?? sql) === undefined ? CONNECT_MS : Number.POSITIVE_INFINITY;
    const silent = (): boolean =>
      actor.role === "relay" && actor.readiness?.connected === false && performance.now() - actor.startedMs > connectMs;
    actor.recentExits = 0;
    await scheduler.flow(
      ({ link }) => link.actor === actor.name,
      () => actor.upSince !== undefined || silent(),
    );
    if (actor.ready) return scheduler.park([actor.name]);
    if (!actor.running || actor.frozen || actor.recentExits > 0) return;
    const waited = seconds(performance.now() - actor.startedMs);
    throw actor.complaint(
      actor.readiness?.connected
        ? `did not meet its \`ready\` condition in ${waited}`
        : `connected to none of the addresses that it was given in ${waited}. Check that it reads the variables in ` +
            "its `env`; if it is only slow to start, give it a `ready` condition",
    );
  }

  /** A crash loop is told by the exits during one wait. */
  private forgetExits(): void {
    for (const actor of this.all) actor.recentExits = 0;
  }

  private async create(casting: Casting): Promise<Actor> {
    const { subject, traffic, recorder, lease, database, brokers, sinks, defer } = this.setting;
    const actor = new Actor(casting, this.setting);
    const { gate, values } = actor;
    traffic.actors.set(actor.name, actor);
    recorder.history.actors.push({ name: actor.name, role: actor.role });
    Object.assign(values, { "instance.name": actor.name, "config.dir": subject.folder });
    if (casting.serves || mentions(casting.spec, "instance.port")) {
      const port = await freePort();
      defer(() => releasePort(port));
      values["instance.port"] = `${port}`;
    }
    if (mentions(casting.spec, "instance.dir") || Object.keys(casting.spec.files).length > 0) {
      values["instance.dir"] = await this.folder(recorder.history.actors.length);
    }
    const proxy = async (service: Service, upstream: string): Promise<NetworkProxy> => {
      const made = await NetworkProxy.create(lease.toxiproxy, upstream);
      defer(() => made.remove());
      actor.proxies.set(service, made);
      return made;
    };
    try {
      const { address } = await proxy("postgres", lease.database.server.upstream);
      Object.assign(
        values,
        database.values(await gate.listen("postgres", address, () => () => new PostgresWire(sinks))),
      );
      for (const [name, { host }] of lease.brokers) {
        const broker = brokers.get(name);
        const { address } = await proxy(name, host.server.upstream);
        if (broker) Object.assign(values, broker.values(await gate.listen(name, address, broker.wires)));
      }
      actor.enclosure = await this.contact.enclose(casting, values, (line) => recorder.output(actor.name, line));
    } finally {
      defer(() => actor.kill().finally(() => gate.close()));
    }
    return actor;
  }

  private async folder(number: number): Promise<string> {
    this.scratch ??= scratchFolder("run").then((scratch) => {
      this.setting.defer(() => scratch.remove());
      return scratch;
    });
    const path = join((await this.scratch).path, `instance-${number}`);
    await mkdir(path);
    return path;
  }
}
