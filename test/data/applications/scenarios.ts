// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's placeholders
import { applied, before, commit, fact, kill, restart, runUntil, scenario, settle, sql, stage } from "../../../harness/index.js";

const env = {
  DATABASE_URL: "${postgres.url}",
  AMQP_URL: "${rabbitmq.url}",
  OUTBOX_POLL_MS: 10,
  TIMEOUT_MS: 60_000,
};
const base = {
  name: "applications",
  setup: { sql: ["../../../fixtures/relays/polling/schema.sql"] },
  relay: { command: ["node", "../../../dist/fixtures/relays/polling/relay.js"], env, ready: { log: "ready" } },
  sinks: [{ rabbitmq: { exchange: "orders" } }],
};

const WAYS = {
  once: { ...base, stage: { command: ["node", "once.mjs", "${event.aggregate}", "${event.payload}"], env } },
  lines: { ...base, stage: { command: ["node", "lines.mjs"], env } },
  "in-relay": {
    ...base,
    relay: { ...base.relay, command: ["node", "serving-relay.mjs"], env: { ...env, PORT: "${instance.port}" } },
    stage: { http: { url: "http://127.0.0.1:${instance.port}/${event.aggregate}", body: "${event.payload}" } },
  },
};

const everyEnd = Object.entries(WAYS).map(([variant, config]) => {
  const actor = variant === "in-relay" ? "a" : "app";
  const lastStep = variant === "lines" ? "COMMIT" : "INSERT";
  const killedAt = (phase: typeof before, aggregate: number) => [
    stage({ events: [aggregate], background: true }),
    runUntil(actor, phase({ statement: lastStep })),
    kill(actor),
    restart(actor),
    settle(),
  ];
  return scenario({
    name: "every-end",
    variant,
    claim: "A late commit, a commit, a rollback, and a kill on either side of the commit.",
    config,
    actions: [
      stage({ events: [1], end: "open" }),
      stage({ events: [2] }),
      settle(),
      commit(),
      settle(),
      stage({ events: [3], end: "rollback" }),
      ...killedAt(before, 4),
      ...killedAt(applied, 5),
    ],
    expect: {
      facts: ({ transactions, sinks }) => {
        const outcomes = transactions.map(({ outcome }) => outcome).join(" ");
        const sends = sinks[0]?.sends.map(({ event }) => event).join(" ");
        return [
          fact("each end is known", outcomes === "committed committed rolled-back rolled-back committed", outcomes),
          fact("the late commit is sent second", sends === "1 0 4", sends),
        ];
      },
    },
  });
});

export default [
  ...everyEnd,
  scenario({
    name: "slow-start",
    claim: "The application's start does not count against the relay.",
    config: WAYS.lines,
    env: { START_MS: "1500" },
    timing: { recoveryMs: 1000 },
    actions: [stage({ events: 1 }), kill("app"), sql("DELETE FROM outbox")],
    expect: { violations: ["no-loss"] },
  }),
  scenario({
    name: "given-up",
    claim: "A COMMIT that is still at the gate when its application gives up makes no phantom.",
    config: { ...base, stage: { ...WAYS.once.stage, command: WAYS.once.stage.command.with(1, "impatient.mjs") } },
    actions: [
      stage({ events: 1, background: true }),
      runUntil("app", before({ statement: "COMMIT" })),
      // The fault: every gate is held for longer than the application waits.
      sql("SELECT pg_sleep(2)"),
      settle(),
      sql("TABLE outbox", "rows"),
    ],
    expect: {
      facts: ({ transactions: [first], observations: [outbox] }) => [
        fact("it gave up", first?.error !== undefined, first?.error),
        fact("its end is the real one", (first?.outcome === "committed") === (outbox?.rows.length === 1), first?.outcome),
      ],
    },
  }),
  scenario({
    name: "slow-consumer",
    claim: "A second effect is seen even if it comes late.",
    config: {
      ...WAYS.lines,
      consumers: [{ name: "slow", command: ["node", "slow-consumer.mjs"], env, effects: "TABLE effects" }],
    },
    actions: [stage({ events: 1 }), runUntil("slow", before({ operation: "acknowledge" })), kill("slow")],
    expect: { violations: ["effects-once"] },
  }),
];
