import { ServiceError } from "../../model/errors.js";
import type { Address } from "../../providers/server.js";
import { freePort, LOOPBACK, releasePort } from "../../system/ports.js";

/** A port that Toxiproxy may listen on. */
export interface ProxyPort {
  /** `host:port` for Toxiproxy's `listen` field. */
  listen: string;
  /** Where this machine reaches the proxy. */
  address: Address;
  release(): void;
}

/** One run's way to get ports. */
export interface PortAccount {
  take(): Promise<ProxyPort>;
  /** Gives back whatever the run still holds. */
  close(): void;
}

export interface PortPool {
  /** For a run that will never hold more than `most` ports at once. */
  open(most: number): PortAccount;
}

/** A proxy lets go of its port during an outage. One that the kernel had picked could go to another proxy meanwhile. */
async function localPort(): Promise<ProxyPort> {
  const port = await freePort();
  return { listen: `${LOOPBACK}:${port}`, address: { host: LOOPBACK, port }, release: () => releasePort(port) };
}

interface Holder {
  most: number;
  held: Set<number>;
}

/**
 * A Toxiproxy in a container is reached only on the ports published at its start. A run takes its ports one by one and
 * keeps them to its end, so runs that each held some and waited for more would wait for ever. This is the banker's
 * algorithm: a port is handed out only if every run could still get all that it may need, one run after another.
 */
class PublishedPorts implements PortPool {
  private readonly free: number[];
  private readonly holders = new Set<Holder>();
  private readonly waiting = new Set<{ holder: Holder; grant(port: number): void; refuse(error: Error): void }>();

  constructor(private readonly ports: number[]) {
    this.free = [...ports];
  }

  open(most: number): PortAccount {
    const holder: Holder = { most: Math.min(most, this.ports.length), held: new Set() };
    this.holders.add(holder);
    const giveBack = (ports: number[]): void => {
      for (const port of ports) if (holder.held.delete(port)) this.free.push(port);
      this.serve();
    };
    return {
      take: async () => {
        const port = await new Promise<number>((grant, refuse) => {
          this.waiting.add({ holder, grant, refuse });
          this.serve();
        });
        return { listen: `0.0.0.0:${port}`, address: { host: LOOPBACK, port }, release: () => giveBack([port]) };
      },
      close: () => {
        this.holders.delete(holder);
        giveBack([...holder.held]);
      },
    };
  }

  private serve(): void {
    for (const request of this.waiting) {
      const { holder, grant, refuse } = request;
      if (!this.holders.has(holder)) refuse(new ServiceError("a run that has ended asked for a port of Toxiproxy"));
      else if (holder.held.size >= holder.most) {
        refuse(new ServiceError(`one run needs more than ${holder.most} ports of Toxiproxy: use the local provider`));
      } else if (this.isSafeToGive(holder)) {
        const port = this.free.shift() as number;
        holder.held.add(port);
        grant(port);
      } else continue;
      this.waiting.delete(request);
    }
  }

  private isSafeToGive(taker: Holder): boolean {
    const runs = [...this.holders].map((holder) => {
      const holds = holder.held.size + Number(holder === taker);
      return { holds, needs: holder.most - holds };
    });
    let available = this.free.length - 1;
    for (const { holds, needs } of runs.sort((a, b) => a.needs - b.needs)) {
      if (needs > available) return false;
      available += holds;
    }
    return true;
  }
}

/** With no published ports, Toxiproxy is on this machine and can listen on any. */
export function portPool(published: number[] | undefined): PortPool {
  return published ? new PublishedPorts(published) : { open: () => ({ take: localPort, close() {} }) };
}
