import { WORKERS } from "../explore/check/battery.js";
import { type CheckOptions, prepareCheck } from "../explore/check/check.js";
import { Logbook } from "../explore/logbook.js";
import { merge } from "../explore/merge.js";
import { prepareOutput, readOutput } from "../explore/output.js";
import { UsageError } from "../model/errors.js";
import { loadConfig } from "../relay/config-file.js";
import { conclude, invoke, type SharedOptions } from "./invocation.js";
import { Terminal } from "./terminal.js";

type Options = SharedOptions & CheckOptions & { seed: number; workers?: number; for?: number };

export async function check(file: string, options: Options): Promise<number> {
  if (options.shard && options.updateBaseline)
    throw new UsageError("A shard sees only some findings. Give --update-baseline to `merge`.");
  const subject = await loadConfig(file);
  const work = await prepareCheck(subject, { ...options, forMs: options.for });
  const [terminal, logbook] = [new Terminal(), new Logbook("check", options.seed, options.out)];
  const workers = options.workers ?? WORKERS;
  return invoke({
    options,
    configs: [subject.config],
    workers,
    logbook,
    terminal,
    work: (stack) => work(stack, logbook, terminal),
  });
}

export async function mergeShards(folders: string[], options: SharedOptions & CheckOptions): Promise<number> {
  const shards = await Promise.all(folders.map(async (folder) => ({ folder, ...(await readOutput(folder)) })));
  await prepareOutput(options.out);
  const { results, replays } = await merge(shards, options);
  return conclude(results, replays, options.out, new Terminal());
}
