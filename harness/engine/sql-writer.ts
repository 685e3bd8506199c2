import type { Needs } from "./context.js";
import type { Draft, Pending, Workload, Writer } from "./workload.js";

/** Stages with the config's SQL, on direct connections. */
export class SqlWriter implements Writer {
  readonly batches = true;

  constructor(
    private readonly context: Needs<"subject" | "store">,
    private readonly workload: Workload,
  ) {}

  async available(): Promise<string> {
    return "writer";
  }

  async review(): Promise<void> {}

  async write({ record, events }: Draft, end: "commit" | "rollback" | "open"): Promise<Pending | undefined> {
    const { file, config } = this.context.subject;
    const staging = await this.context.store.begin(file ?? config.name);
    const finish = async (how: "commit" | "rollback"): Promise<void> => {
      if (how === "commit") this.workload.commitSent(record);
      const committed = await staging.end(how);
      this.workload.end(record, committed ? "committed" : "rolled-back");
      if (!committed) this.workload.release(record);
    };
    await staging.insert(config.stage, events);
    if (end === "open") return { commit: () => finish("commit"), rollback: () => finish("rollback") };
    await finish(end);
    return undefined;
  }
}
