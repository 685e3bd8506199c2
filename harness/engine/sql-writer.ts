import type { Staging } from "../adapters/store.js";
import type { Moment } from "../model/history.js";
import type { Values } from "../model/placeholders.js";
import type { Needs } from "./context.js";
import type { Draft, Pending, Workload, Writer } from "./workload.js";

/** Stages with the config's SQL, on direct connections. */
export class SqlWriter implements Writer {
  readonly batches = true;
  /** For each of the next writes, its transaction if that has already begun. */
  private ahead: ({ staging: Staging; began: Moment } | undefined)[] = [];

  constructor(
    private readonly context: Needs<"subject" | "store" | "journal">,
    private readonly workload: Workload,
  ) {}

  async available(): Promise<string> {
    return "writer";
  }

  async review(): Promise<void> {}

  async beginEarly(): Promise<void> {
    const began = this.context.journal.now();
    const staging = await this.begin();
    await staging.takeId();
    this.ahead = [undefined, { staging, began }];
  }

  async write(draft: Draft, end: "commit" | "rollback" | "open"): Promise<Pending | undefined> {
    const { record } = draft;
    const early = this.ahead.shift();
    if (early) this.context.journal.fill(record, { began: early.began });
    const staging = early?.staging ?? (await this.begin());
    const finish = async (how: "commit" | "rollback"): Promise<void> => {
      if (how === "commit") this.workload.commitSent(record);
      const committed = await staging.end(how);
      this.workload.end(record, committed ? "committed" : "rolled-back");
      if (!committed) this.workload.release(record);
    };
    await this.insert(staging, draft);
    if (end === "open") return { commit: () => finish("commit"), rollback: () => finish("rollback") };
    await finish(end);
    return undefined;
  }

  private begin(): Promise<Staging> {
    const { file, config } = this.context.subject;
    return this.context.store.begin(file ?? config.name);
  }

  private async insert(staging: Staging, { events, savepoints, tries }: Draft): Promise<void> {
    const { stage } = this.context.subject.config;
    const write = async (some: Values[]): Promise<void> => {
      await staging.insert(stage, some);
      this.workload.writes += 1;
    };
    if (stage.copy && !savepoints) return write(events);
    for (const [index, event] of events.entries()) {
      const first = tries?.events[index];
      if (first) await staging.inSavepoint("rollback", () => write([first]));
      await (savepoints ? staging.inSavepoint("release", () => write([event])) : write([event]));
    }
    if (tries) this.workload.end(tries.record, "rolled-back");
  }
}
