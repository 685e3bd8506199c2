import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import type { Service } from "../model/config.js";
import { LIMITS } from "../model/limits.js";
import type { Address } from "../providers/provider.js";
import { type Controller, Link } from "./link.js";
import type { Wire } from "./wire.js";

/** The TCP proxy between one actor and the services. */
export class Gate {
  private readonly all = new Set<Link>();
  private readonly listeners: Server[] = [];
  private readonly sockets = new Set<Socket>();

  constructor(
    readonly actor: string,
    private readonly controller: Controller,
  ) {}

  /** Opens a loopback port that leads to `upstream`. `wires` is told that port, and makes a wire for each connection. */
  async listen(service: Service, upstream: Address, wires: (own: Address) => () => Wire): Promise<Address> {
    const listener = createServer({ noDelay: true }, (client) => {
      const server = connect({ ...upstream, noDelay: true });
      for (const socket of [client, server]) this.sockets.add(socket.once("close", () => this.sockets.delete(socket)));
      this.all.add(new Link(this.actor, service, newWire(), client, server, this.controller));
    });
    listener.maxConnections = LIMITS.connections;
    this.listeners.push(listener);
    await once(listener.listen(0, "127.0.0.1"), "listening");
    const own = { host: "127.0.0.1", port: (listener.address() as AddressInfo).port };
    const newWire = wires(own);
    return own;
  }

  /** The connections of which at least one side is open. */
  links(service?: Service): Link[] {
    for (const link of this.all) if (!link.clientOpen && !link.serverOpen) this.all.delete(link);
    return [...this.all].filter((link) => service === undefined || link.service === service);
  }

  close(): void {
    for (const listener of this.listeners) listener.close();
    for (const link of this.all) link.abandon();
    for (const socket of this.sockets) socket.destroy();
  }
}
