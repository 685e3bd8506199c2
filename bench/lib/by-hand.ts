// What a team would write without the harness. The benchmarks stand these beside it.
import pg from "pg";
import type { Store } from "../../harness/adapters/store.js";
import { NetworkProxy } from "../../harness/adapters/toxiproxy/proxy.js";
import { runSetupFiles } from "../../harness/engine/database-setup.js";
import type { Stack } from "../../harness/engine/stack.js";
import { launch } from "../../harness/launch/launch.js";
import { brokerOf, type Subject } from "../../harness/model/config.js";
import { aggregateId, eventId } from "../../harness/model/event-ids.js";
import { payloadOf } from "../../harness/model/payload.js";
import { fill, type Values } from "../../harness/model/placeholders.js";
import type { Address, Server } from "../../harness/providers/server.js";
import type { ProcessTree } from "../../harness/system/process.js";
import { waitFor, within } from "../../harness/system/wait.js";

/** A polling fixture on the real services, with no gate and no checks. */
export class ByHand {
  private constructor(
    private readonly subject: Subject,
    readonly database: Store,
    private readonly values: Values,
  ) {}

  /** Kafka tells its clients its own address, so only RabbitMQ can be used with `proxied`. */
  static use<T>(stack: Stack, subject: Subject, proxied: boolean, work: (test: ByHand) => Promise<T>): Promise<T> {
    const { config } = subject;
    return stack.lease(config, [], async ({ database: postgres, brokers, toxiproxy, worker }) => {
      const proxies: NetworkProxy[] = [];
      const reach = async ({ address, upstream }: Server): Promise<Address> => {
        if (proxied) proxies.unshift(await NetworkProxy.create(toxiproxy, upstream));
        return proxies[0]?.address ?? address;
      };
      const database = await postgres.create(`by hand ${subject.file}`, (made) => runSetupFiles(subject, made));
      const values = database.values([await reach(postgres.server)]);
      const recogniser = { eventsIn: () => [], eventsOf: () => [] };
      for (const [name, { host }] of brokers) {
        const sinks = config.sinks.filter((sink) => brokerOf(sink) === name);
        const broker = await host.open({ config, sinks, worker, alone: false, recogniser, onMessage: () => {} });
        Object.assign(values, broker.values([await reach(host.server)], false));
        await broker.close();
      }
      try {
        return await work(new ByHand(subject, database, values));
      } finally {
        for (const proxy of proxies) await proxy.remove();
        await postgres.drop(database);
      }
    });
  }

  async stage(events: number): Promise<void> {
    const statements = Array.from({ length: events }, (_, index) => {
      const id = eventId(0, 0, `${index}`);
      const values = {
        "event.id": id,
        "event.aggregate": aggregateId(0, index % 25),
        "event.payload": payloadOf(id, "by hand"),
      };
      return fill(this.subject.config.stage.sql ?? "", values, pg.escapeLiteral);
    });
    await this.database.rows(`TRUNCATE outbox; ${statements.join(";")}`);
  }

  async start(): Promise<ProcessTree> {
    const { subject, values } = this;
    let isReady = (): void => {};
    const ready = new Promise<void>((resolve) => {
      isReady = resolve;
    });
    const onOutput = (text: string): unknown => text.includes("ready") && isReady();
    const tree = await launch({ spec: subject.config.relay ?? { env: {} }, folder: subject.folder, values, onOutput });
    await within("the relay to start", 30_000, ready);
    return tree;
  }

  async drain(everyMs: number): Promise<void> {
    const empty = async (): Promise<boolean> =>
      (await this.database.rows("SELECT FROM outbox WHERE published_at IS NULL LIMIT 1")).length === 0;
    await waitFor("the outbox to drain", 120_000, empty, { everyMs });
  }

  /** Start the relay, kill it, start it again and drain. */
  async killOnce(): Promise<void> {
    await this.stage(3);
    await (await this.start()).kill();
    const relay = await this.start();
    await this.drain(2);
    await relay.kill();
  }
}
