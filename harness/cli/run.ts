import { bundled, select } from "../explore/catalogue.js";
import { replayTask, scenariosTask } from "../explore/task.js";
import { fullName } from "../model/scenario.js";
import { EXIT, invoke, type SharedOptions } from "./invocation.js";
import { Terminal } from "./terminal.js";

export interface RunOptions extends SharedOptions {
  seed: number;
  list?: boolean;
  tag?: string[];
  workers?: number;
}

export async function run(names: string[], options: RunOptions): Promise<number> {
  const terminal = new Terminal();
  if (options.list) {
    for (const { scenario } of names.length > 0 ? (await select(names, [])).entries : await bundled()) {
      terminal.note(`${fullName(scenario)}${scenario.tag ? `  [--tag ${scenario.tag}]` : ""}\n    ${scenario.claim}`);
    }
    return EXIT.pass;
  }
  const { entries, leftOut } = await select(names, options.tag ?? []);
  const task = await scenariosTask(entries, options);
  task.store.extra.leftOut = leftOut;
  return invoke(task, options);
}

export async function replay(
  file: string,
  options: SharedOptions & { config?: string; times?: number },
): Promise<number> {
  return invoke(await replayTask(file, options), options);
}
