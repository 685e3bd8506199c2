import { connect, type Socket } from "node:net";
import type { SecureContext } from "node:tls";
import type { Service } from "../model/config.js";
import type { Address } from "../providers/server.js";
import { freePort, LOOPBACK } from "../system/ports.js";
import { type Controller, Link } from "./link.js";
import { type Outage, Port, type Rejection } from "./port.js";
import { endTls } from "./tls.js";
import type { Wire } from "./wire.js";

/** The ports and outages of all the gates that have one controller. An outage with no gate is at every gate. */
class Network {
  private static readonly all = new WeakMap<Controller, Network>();
  readonly ports = new Set<Port>();
  private readonly outages = new Map<Outage, { service: Service; gate: Gate | undefined }>();

  static of(controller: Controller): Network {
    const network = Network.all.get(controller) ?? new Network();
    Network.all.set(controller, network);
    return network;
  }

  outagesAt(gate: Gate, service: Service): Outage[] {
    return [...this.outages].flatMap(([outage, at]) =>
      at.service === service && (at.gate ?? gate) === gate ? outage : [],
    );
  }

  async begin(service: Service, how: Rejection, gate?: Gate): Promise<Outage> {
    const end = (): Promise<void> => {
      this.outages.delete(outage);
      return this.update();
    };
    const outage: Outage = { how, attempts: 0, end };
    this.outages.set(outage, { service, gate });
    await this.update();
    return outage;
  }

  private async update(): Promise<void> {
    await Promise.all([...this.ports].map((port) => port.update()));
  }
}

/** The TCP proxy between one actor and the services. */
export class Gate {
  /** While a service is in here, a connection that it closes reaches the client as a reset. */
  readonly resetting = new Set<Service>();
  private readonly all = new Set<Link>();
  private readonly ports: Port[] = [];
  private readonly sockets = new Set<Socket>();
  private readonly network: Network;

  constructor(
    readonly actor: string,
    private readonly controller: Controller,
  ) {
    this.network = Network.of(controller);
  }

  /** Fails new connections to `service` at every gate that has this controller, including those made later. */
  static outageEverywhere(controller: Controller, service: Service, how: Rejection = "refuse"): Promise<Outage> {
    return Network.of(controller).begin(service, how);
  }

  /** Fails this actor's new connections to `service`. */
  outage(service: Service, how: Rejection = "refuse"): Promise<Outage> {
    return this.network.begin(service, how, this);
  }

  /**
   * Opens a loopback port that leads to `upstream`. `wires` is told that port, and makes a wire for each connection.
   * With `tls`, the client's side is encrypted.
   */
  async listen(
    service: Service,
    upstream: Address,
    wires: (own: Address) => () => Wire,
    tls?: SecureContext,
  ): Promise<Address> {
    const own = { host: LOOPBACK, port: await freePort() };
    const newWire = wires(own);
    const keep = (socket: Socket): Socket => {
      this.sockets.add(socket.once("close", () => this.sockets.delete(socket)));
      return socket;
    };
    const accept = (raw: Socket): void => {
      const wire = newWire();
      const link = (client: Socket): void => {
        const server = keep(connect({ ...upstream, noDelay: true }));
        const resetting = (): boolean => this.resetting.has(service);
        this.all.add(new Link(this.actor, service, wire, client, server, this.controller, resetting));
      };
      if (!tls) link(keep(raw));
      else
        endTls(keep(raw), tls, wire, link, (error) => this.controller.garbled({ actor: this.actor, service }, error));
    };
    const port = new Port(own.port, () => this.network.outagesAt(this, service), accept);
    this.ports.push(port);
    this.network.ports.add(port);
    await port.update();
    return own;
  }

  /** The connections of which at least one side is open. */
  links(service?: Service): Link[] {
    for (const link of this.all) if (!link.clientOpen && !link.serverOpen) this.all.delete(link);
    return [...this.all].filter((link) => service === undefined || link.service === service);
  }

  close(): void {
    for (const port of this.ports) port.close();
    for (const link of this.all) link.abandon();
    for (const socket of this.sockets) socket.destroy();
  }
}
