import type { NetworkProxy } from "../adapters/toxiproxy/proxy.js";
import { Gate } from "../gate/gate.js";
import type { Link, Passage } from "../gate/link.js";
import type { Service } from "../model/config.js";
import { UsageError } from "../model/errors.js";
import type { Fault } from "../model/history.js";
import type { FaultAction } from "../model/plan.js";
import { describeAction, SERVICE_NAMES } from "../model/wording.js";
import type { Actor } from "./actor.js";
import type { Cast } from "./cast.js";
import type { Setting } from "./setting.js";

/** What became of a fault: it could not land, it is over, it stays for good, or this ends it. */
type Landing = "missed" | "over" | "stays" | (() => unknown);
type Of<Do> = FaultAction & { do: Do };

/** How long a process has between SIGTERM and SIGKILL. */
const GRACE_MS = 3000;
const CLOSE_MS = 5000;

const backendsOf = (links: Link[]): number[] => links.flatMap(({ wire }) => wire.backend ?? []);

/** Lands faults and heals them. */
export class Faults {
  private readonly healers = new Map<Fault, () => unknown>();
  private readonly silenced = new Map<Fault, Link[]>();
  private readonly down = new Set<Service>();

  constructor(
    private readonly setting: Setting,
    private readonly cast: Cast,
  ) {}

  /** Some actor may still be waiting on a silenced connection, or on its locks. As of the last `inspectSilenced`. */
  get anySilenced(): boolean {
    return [...this.silenced].some(
      ([{ holdsLocks = true }, links]) => holdsLocks || links.some(({ clientOpen }) => clientOpen),
    );
  }

  /** Says whether the fault landed. */
  async land(action: FaultAction): Promise<boolean> {
    const { recorder, scheduler } = this.setting;
    const { passage, phase } = scheduler.point ?? {};
    const atPoint = "actor" in action && passage?.link.actor === action.actor ? passage : undefined;
    const ofStep = ["cut", "silence", "refuse", "hold"].includes(action.do) ? atPoint?.link.service : undefined;
    const service =
      ("service" in action ? action.service : undefined) ?? (action.do === "terminate-backend" ? "postgres" : ofStep);
    const fault = recorder.fault({ action, service, phase }, passage);
    const landing = "actor" in action ? await this.onActor(action, atPoint, fault) : await this.onService(action);
    if (landing === "missed") recorder.history.faults.pop();
    else if (landing === "over") fault.ended = action.do === "terminate" ? recorder.now() : fault.at;
    else if (landing !== "stays") this.healers.set(fault, landing);
    return landing !== "missed";
  }

  /** Ends the faults that `which` picks, the latest first. */
  async heal(which: (action: FaultAction) => boolean = () => true): Promise<void> {
    for (const [fault, healer] of [...this.healers].reverse()) {
      if (!which(fault.action)) continue;
      this.healers.delete(fault);
      await healer();
      fault.ended = this.setting.recorder.now();
    }
  }

  /** Notes which silenced connections still hold locks: events behind those are stalled, not lost. */
  async inspectSilenced(): Promise<void> {
    for (const [fault, links] of this.silenced)
      fault.holdsLocks = await this.setting.lease.database.holdLocks(backendsOf(links));
  }

  private async onActor(
    action: Extract<FaultAction, { actor: string }>,
    passage: Passage | undefined,
    fault: Fault,
  ): Promise<Landing> {
    const actor = await this.cast.named(action.actor);
    if (!actor.running) return "missed";
    const { traffic, lease } = this.setting;
    switch (action.do) {
      case "kill":
      case "terminate":
        return this.end(actor, action.do);
      case "freeze":
        actor.frozen = true;
        actor.signal("SIGSTOP");
        return () => {
          actor.frozen = false;
          actor.signal("SIGCONT");
        };
      case "hold":
        if (!passage?.link.passages.has(passage.request)) return "missed";
        traffic.pinned.add(passage);
        return this.disturbing(actor, () => traffic.pinned.delete(passage));
      case "refuse":
        if (passage?.state !== "offered" || !passage.request.refusable) return "missed";
        passage.refuse = "all";
        return "over";
      case "terminate-backend": {
        const backends = backendsOf(actor.gate.links("postgres").filter(({ serverOpen }) => serverOpen));
        if (backends.length === 0 || this.down.has("postgres")) return "missed";
        await lease.database.terminate(backends);
        await lease.database.untilGone(backends);
        return "over";
      }
      case "cut":
      case "silence":
        return this.onLinks(
          action,
          action.service ? actor.gate.links(action.service) : passage ? [passage.link] : [],
          fault,
        );
      case "network": {
        const proxy = actor.proxies.get(action.service) ?? this.unused(action.service);
        const twice = [...this.healers.keys()].some((other) => describeAction(other.action) === describeAction(action));
        return twice ? "missed" : this.disturbing(actor, await this.impair(actor.gate, proxy, action));
      }
    }
  }

  /** The gate stands between the actor and Toxiproxy, so it has to refuse and reset as well. */
  private async impair(gate: Gate, proxy: NetworkProxy, { service, effect }: Of<"network">): Promise<() => unknown> {
    const outage = effect === "outage" ? await gate.outage(service) : undefined;
    // Toxiproxy resets only the connections made after the toxic was added, and closes the others cleanly.
    if (effect === "reset") gate.resetting.add(service);
    const restore = await proxy.impair(effect);
    return async () => {
      await restore();
      if (effect === "reset") gate.resetting.delete(service);
      await outage?.end();
    };
  }

  private async onLinks(action: Of<"cut" | "silence">, candidates: Link[], fault: Fault): Promise<Landing> {
    const links = candidates.filter(({ clientOpen, silenced }) => clientOpen && !silenced);
    if (links.length === 0) return "missed";
    for (const link of links) link[action.do]();
    if (action.do === "cut") return this.untilGone(links).then(() => "over");
    this.silenced.set(fault, links);
    (await this.cast.named(action.actor)).disturbances += 1;
    return "stays";
  }

  private async end(actor: Actor, how: "kill" | "terminate"): Promise<Landing> {
    const { scheduler, traffic, recorder } = this.setting;
    if (how === "terminate" && !actor.frozen) {
      let exited = false;
      actor.signal("SIGTERM");
      actor.retire().then(() => {
        exited = true;
      });
      await scheduler.during(traffic.until(() => exited, GRACE_MS));
    }
    await actor.kill();
    const links = actor.gate.links();
    for (const link of links) {
      link.abandon();
      link.pump();
    }
    if (!(await traffic.until(() => links.every(({ clientOpen }) => !clientOpen), CLOSE_MS))) {
      recorder.history.spoiled ??= `a connection of ${actor.title} outlived the kill, so the process that holds it is not one that its command started`;
    }
    await this.untilGone(links.filter(({ silenced, clientOpen }) => !silenced && !clientOpen));
    await this.heal((other) => (other.do === "hold" || other.do === "freeze") && other.actor === actor.name);
    return "over";
  }

  private async onService(action: Of<"refuse-all" | "unbind" | "crash">): Promise<Landing> {
    const { traffic, lease, brokers } = this.setting;
    const { service } = action;
    const server =
      service === "postgres"
        ? lease.database.server
        : (lease.brokers.get(service)?.host.server ?? this.unused(service));
    if (this.down.has(service)) return "missed";
    if (action.do === "crash") {
      this.down.add(service);
      const outage = await Gate.outageEverywhere(traffic, service);
      await server.crash();
      return async () => {
        await server.revive();
        this.down.delete(service);
        await outage.end();
      };
    }
    if (action.do === "refuse-all") {
      traffic.refusing.add(service);
      return this.needingPublish(action, () => traffic.refusing.delete(service));
    }
    const route = service === "postgres" ? undefined : brokers.get(service)?.route;
    if (!route) return "missed";
    await route(false);
    return this.needingPublish(action, () => route(true));
  }

  /** A refusal that no publish met has tested nothing. */
  private needingPublish(action: Of<"refuse-all" | "unbind" | "crash">, healer: () => unknown): () => unknown {
    const { recorder } = this.setting;
    const began = recorder.now();
    return () => {
      const met = [...recorder.steps].some(
        ({ operation, service, sent = 0 }) => operation === "publish" && service === action.service && sent > began,
      );
      if (!met) recorder.doubt(`no publish met the fault "${describeAction(action)}"`);
      return healer();
    };
  }

  private disturbing(actor: Actor, healer: () => unknown): () => unknown {
    actor.disturbances += 1;
    return () => {
      actor.disturbances -= 1;
      return healer();
    };
  }

  /** Whoever runs next must not meet the locks of a connection that has ended. */
  private async untilGone(links: Link[]): Promise<void> {
    const impaired = [...this.healers.keys()].some(
      ({ action }) => action.do === "network" && action.service === "postgres",
    );
    if (!this.down.has("postgres") && !impaired) await this.setting.lease.database.untilGone(backendsOf(links));
  }

  private unused(service: Service): never {
    throw new UsageError(`the plan has a fault on ${SERVICE_NAMES[service]}, which the config does not use`);
  }
}
