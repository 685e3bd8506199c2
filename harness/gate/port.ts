import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { LIMITS } from "../model/limits.js";
import { LOOPBACK, releasePort } from "../system/ports.js";

/**
 * How new connections fail. The kernel does not tell a process of the connections that it refuses, so only those that
 * are accepted and reset can be counted.
 */
export type Rejection = "refuse" | "reset";

/** A time in which new connections fail. */
export interface Outage {
  readonly how: Rejection;
  /** The connections that were reset during it. */
  attempts: number;
  /** Resolves once connections are accepted again, unless another outage is in force. */
  end(): Promise<void>;
}

/** A gate's listening port. Its number comes from `freePort`, so nobody takes it while it is shut. */
export class Port {
  private readonly listener: Server;
  private closed = false;
  private updated: Promise<void> = Promise.resolve();

  constructor(
    readonly number: number,
    private readonly outages: () => Outage[],
    accept: (client: Socket) => void,
  ) {
    this.listener = createServer({ noDelay: true }, (client) => {
      const inForce = outages();
      for (const outage of inForce) outage.attempts += 1;
      if (inForce.length > 0) client.on("error", () => {}).resetAndDestroy();
      else accept(client);
    });
    this.listener.maxConnections = LIMITS.connections;
  }

  /** Listens or stops listening, as the outages now require. Open connections stay. */
  update(): Promise<void> {
    this.updated = this.updated.then(async () => {
      const listens = !this.closed && !this.outages().some(({ how }) => how === "refuse");
      if (listens === this.listener.listening) return;
      if (listens) await once(this.listener.listen(this.number, LOOPBACK), "listening");
      else this.listener.close();
    });
    return this.updated;
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    const release = (): void => releasePort(this.number);
    this.update().then(release, release);
  }
}
