// Measures whole checks: with a slow poll, with a time limit, on a cluster, and on each service.
import { seconds } from "../../harness/model/wording.js";
import { type Watched, watchCheck } from "./watched-check.js";

const met = (holds: boolean): string => (holds ? "met" : "MISSED");

async function checkAt(pollMs: number): Promise<Watched> {
  const watched = await watchCheck("relays/polling/rabbitmq.yaml", `reports/bench-poll-${pollMs}`, ({ relay }) =>
    Object.assign(relay?.env ?? {}, { OUTBOX_POLL_MS: `${pollMs}` }),
  );
  const { ms, results, estimates, peakMb } = watched;
  const [low, high] = [Math.min(...estimates), Math.max(...estimates)];
  console.log(
    `A check at a poll of ${seconds(pollMs)}: ${results.verdict}, ${results.runs.length} runs in ${seconds(ms)}.`,
  );
  console.log(
    `  Estimates over the time that was left: ${estimates.map((one) => one.toFixed(2)).join(" ")}. Target within 1.5x ${met(low >= 1 / 1.5 && high <= 1.5)}.`,
  );
  console.log(
    `  The harness and its services: ${Math.round(peakMb)} MB at most. Target 4096 MB ${met(peakMb < 4096)}.`,
  );
  return watched;
}

export async function slowPolls(): Promise<void> {
  const [fast, slow] = [await checkAt(100), await checkAt(5000)];
  const ratio = slow.ms / fast.ms;
  console.log(
    `5 s beside 100 ms: ${ratio.toFixed(2)}x. Target 2.5x ${met(ratio <= 2.5 && slow.results.verdict === "pass")}.`,
  );
}

export async function slowestPolls(): Promise<void> {
  const { ms, results } = await checkAt(30_000);
  console.log(`  Target 15 min ${met(ms < 900_000 && results.verdict === "pass")}.`);
}

/** The relay hangs on a silent connection, which the default `silenceMs` would wait out. */
export async function timeLimit(): Promise<void> {
  const { ms, results } = await watchCheck(
    "broken/21-no-deadline/crashtest.yaml",
    "reports/bench-for",
    ({ promises }) => Object.assign(promises, { silenceMs: undefined }),
    ["--for", "2m"],
  );
  console.log(
    `--for 2m: ${results.verdict} after ${seconds(ms)}. Target within 20% and no pass ${met(Math.abs(ms / 120_000 - 1) <= 0.2 && results.verdict !== "pass")}.`,
  );
  console.log(`  Left out: ${results.leftOut.find((line) => line.includes("--for")) ?? "nothing"}`);
}

export async function failover(): Promise<void> {
  const { ms, results, peakMb } = await watchCheck("relays/locking/failover.yaml", "reports/bench-failover", () => {});
  console.log(
    `Three brokers and a standby: ${results.verdict}, ${results.runs.length} runs in ${seconds(ms)} and ${Math.round(peakMb)} MB.`,
    `Target 6 min and 6 GB ${met(results.verdict === "pass" && ms < 360_000 && peakMb < 6144)}.`,
  );
}

/** One relay's check on each of the other services, beside its check on Postgres and RabbitMQ. */
export async function otherServices(): Promise<void> {
  let usualMs: number | undefined;
  for (const name of ["rabbitmq", "mysql", "nats", "webhook"]) {
    const { ms, results, peakMb } = await watchCheck(`relays/polling/${name}.yaml`, `reports/bench-${name}`, () => {});
    const against =
      usualMs &&
      `: ${(ms / usualMs).toFixed(2)}x. Target 1.5x ${met(ms <= 1.5 * usualMs && results.verdict === "pass")}`;
    console.log(
      `${name}: ${results.verdict}, ${results.runs.length} runs in ${seconds(ms)} and ${Math.round(peakMb)} MB${against ?? ""}.`,
    );
    usualMs ??= ms;
  }
}
