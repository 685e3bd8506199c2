import { constants } from "node:os";
import type { Logbook } from "../explore/logbook.js";
import { prepareOutput, writeOutput } from "../explore/output.js";
import type { Config } from "../model/config.js";
import { messageOf, UsageError } from "../model/errors.js";
import type { Results } from "../model/results.js";
import { seconds } from "../model/wording.js";
import { findingLines, summaryLines } from "../report/terminal.js";
import type { Provider } from "../services/provider.js";
import { chooseProvider } from "../services/providers/choose.js";
import { Stack } from "../services/stack.js";
import type { Terminal } from "./terminal.js";

export const EXIT = { pass: 0, fail: 1, usage: 2, inconclusive: 3 };

export interface SharedOptions {
  out: string;
  provider?: Provider["name"] | undefined;
}

interface Invocation {
  options: SharedOptions;
  configs: Config[];
  workers: number;
  logbook: Logbook;
  terminal: Terminal;
  work(stack: Stack): Promise<unknown>;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

class Interrupted extends Error {
  constructor(readonly signal: (typeof SIGNALS)[number]) {
    super(`interrupted by ${signal}`);
  }
}

/** Writes the reports, prints the summary, and gives the exit status. */
export async function conclude(
  results: Results,
  replays: Map<string, string>,
  out: string,
  terminal: Terminal,
): Promise<number> {
  await writeOutput(out, results, replays, { stepSummary: process.env.GITHUB_STEP_SUMMARY });
  terminal.status("");
  for (const finding of results.findings) terminal.print(`\n${findingLines(finding, out, terminal.colour)}`);
  terminal.print(summaryLines(results, out, terminal.colour));
  return EXIT[results.verdict];
}

/** Starts the services, does the work, and stops them again however it ends. Gives the exit status. */
export async function invoke({ options, configs, workers, logbook, terminal, work }: Invocation): Promise<number> {
  await prepareOutput(options.out);
  terminal.note(`Seed ${logbook.seed}.`);
  const began = performance.now();
  const stack = new Stack(
    await chooseProvider({ provider: options.provider, progress: (line) => terminal.note(line) }),
    workers,
  );
  const interrupt = (signal: (typeof SIGNALS)[number]): void => stack.abort(new Interrupted(signal));
  // npm passes Ctrl-C on as well, so a second signal is no sign of impatience.
  for (const signal of SIGNALS) process.on(signal, interrupt);
  const stopped = new Promise<never>((_, reject) =>
    stack.signal.addEventListener("abort", () => reject(stack.signal.reason)),
  );
  const whole = async (): Promise<void> => {
    terminal.status("starting the services");
    await stack.start(configs);
    const versions = Object.entries(stack.versions).map(([name, version]) => `${name} ${version}`);
    terminal.note(
      `Services up in ${seconds(performance.now() - began)} (${stack.provider.name}): ${versions.sort().join(", ")}.`,
    );
    await work(stack);
  };
  const failure = await Promise.race([whole(), stopped]).then(
    () => undefined,
    (error) => error,
  );
  terminal.status("stopping the services");
  await stack.close();
  terminal.status("");
  if (failure instanceof UsageError && logbook.runs.length === 0) throw failure;
  const status = await conclude(
    logbook.results(stack, failure && messageOf(failure)),
    logbook.replays,
    options.out,
    terminal,
  );
  if (failure instanceof Interrupted) return 128 + constants.signals[failure.signal];
  if (failure) throw failure;
  return status;
}
