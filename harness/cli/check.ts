import type { CheckOptions } from "../campaign/check.js";
import { merge } from "../explore/merge.js";
import { prepareOutput, readOutput } from "../explore/output.js";
import { checkTask } from "../explore/task.js";
import { UsageError } from "../model/errors.js";
import { conclude, invoke, type SharedOptions } from "./invocation.js";
import { Terminal } from "./terminal.js";

type Options = SharedOptions & CheckOptions & { seed: number; workers?: number; for?: number };

export async function check(files: string[], options: Options): Promise<number> {
  if (options.shard && options.updateBaseline)
    throw new UsageError("A shard sees only some findings. Give --update-baseline to `merge`.");
  return invoke(await checkTask(files, { ...options, forMs: options.for }), options);
}

export async function mergeShards(folders: string[], options: SharedOptions & CheckOptions): Promise<number> {
  const shards = await Promise.all(folders.map(async (folder) => ({ folder, ...(await readOutput(folder)) })));
  await prepareOutput(options.out);
  const terminal = new Terminal();
  const { results, replays } = await merge(shards, options, (line) => terminal.note(line));
  return conclude(results, replays, options.out, terminal);
}
