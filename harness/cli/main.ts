#!/usr/bin/env node
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { DEFAULT_SEED } from "../explore/logbook.js";
import { messageOf, ServiceError, UsageError } from "../model/errors.js";
import { plain } from "../report/terminal.js";
import { packageVersion } from "../system/package.js";
import { EXIT } from "./invocation.js";

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (!/^-?\d+$/.test(text) || Number(text) < least || Number(text) > most) {
      throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
    }
    return Number(text);
  };
}

const out = (): Option => new Option("--out <dir>", "where the reports go").default("reports");
const seed = (): Option =>
  new Option("--seed <n>", "picks schedules, workloads and faults")
    .default(DEFAULT_SEED)
    .argParser(wholeNumber(0, 2 ** 31 - 1));
const provider = (): Option =>
  new Option("--provider <name>", "how to get the services (default: Testcontainers if Docker answers)").choices([
    "local",
    "testcontainers",
  ]);
const workers = (): Option =>
  new Option("--workers <n>", "runs that may go side by side").argParser(wholeNumber(1, 16));

let status = EXIT.pass;
const program = new Command("outbox-crashtest")
  .description("Crash-tests a transactional outbox relay against real Postgres, Kafka and RabbitMQ.")
  .version(packageVersion)
  .exitOverride()
  .addHelpText("after", "\nExit status: 0 passed, 1 failed, 2 wrong usage or config, 3 inconclusive or no services.");

program
  .command("run")
  .description("run the bundled scenarios, or those named")
  .argument("[scenarios...]", "a name, a name/variant, or a scenario file")
  .option("--list", "print each scenario with its claim, and run nothing")
  .option("--tag <tag>", "also run the scenarios with this tag", (tag, tags: string[] = []) => [...tags, tag])
  .addOption(out())
  .addOption(seed())
  .addOption(provider())
  .addOption(workers())
  .action(async (names, options) => {
    status = await (await import("./run.js")).run(names, options);
  });

program
  .command("replay")
  .description("repeat a saved run")
  .argument("<file>")
  .option("--config <file>", "the relay's config, if it is not where the replay says")
  .option("--times <n>", "how often to repeat it (default: 1, or 5 in free mode)", wholeNumber(1, 1000))
  .addOption(out())
  .addOption(seed().hideHelp())
  .addOption(provider())
  .action(async (file, options) => {
    status = await (await import("./run.js")).replay(file, options);
  });

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.pass : EXIT.usage;
  const expected = error instanceof UsageError || error instanceof ServiceError;
  process.stderr.write(`${plain(expected || !(error instanceof Error) ? messageOf(error) : `${error.stack}`)}\n`);
  return error instanceof UsageError ? EXIT.usage : EXIT.inconclusive;
}

// Node's own status for an uncaught error is 1, which here would say that the relay failed.
process.on("uncaughtException", (error) => process.exit(report(error)));
process.stdout.on("error", () => {});
await program.parseAsync().catch((error) => {
  status = report(error);
});
// A user's config or decode hook may have left timers behind.
process.stdout.write("", () => process.exit(status));
