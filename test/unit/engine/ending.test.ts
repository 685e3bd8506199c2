import { describe, expect, test } from "vitest";
import { Ending, type Terms, type Watched } from "../../../harness/engine/ending.js";

const NEVER = Number.POSITIVE_INFINITY;
const LOOK_MS = 10;
const TERMS: Terms = {
  recoveryMs: 1000,
  perEventMs: 0,
  silenceMs: 60_000,
  quietMs: 100,
  idleMs: 1000,
  free: true,
  spareRounds: 1,
  backOffMs: 0,
};

interface Script {
  /** When each event arrives. */
  due: number[];
  marked?: number[];
  marksAt?: number;
  silencedUntil?: number;
  /** An event that has arrived is published again this often. */
  resendMs?: number;
  /** How long a nudge takes to arrive. */
  nudgeMs?: number;
  readyAt?: number;
  hopeless?: boolean;
  /** Ageing the rows brings every event. */
  ages?: boolean;
}

/** A run that follows its script, on a clock that moves only when it is looked at. */
function scripted(script: Script, terms: Partial<Terms> = {}) {
  const { marked = [], marksAt, silencedUntil = 0, resendMs, nudgeMs = 50, readyAt = 0 } = script;
  const due = [...script.due];
  let now = 0;
  const arrived = () => due.filter((at) => at <= now);
  const resends = () => (resendMs ? Math.floor(now / resendMs) : 0);
  const lastPublishMs = () => Math.max(0, ...arrived(), resends() * (resendMs ?? 0));
  const run: Watched = {
    clock: () => now,
    look: async (over) => {
      if (!over()) now += LOOK_MS;
    },
    missing: () => due.flatMap((at, event) => (at > now ? event : [])),
    arrivals: () => arrived().length,
    lastPublishMs,
    mostPublishes: () => 1 + resends(),
    readyClock: () => {
      const began = now;
      return () => Math.max(began, Math.min(now, readyAt));
    },
    isQuiet: (since, windows = 1) => now - Math.max(since, lastPublishMs()) >= windows * TERMS.quietMs,
    anySilenced: () => now < silencedUntil,
    looksDelivered: (event) => marked.includes(event),
    marks: () => (marksAt === undefined ? "unknown" : now >= marksAt ? "all" : "pending"),
    hopeless: () => script.hopeless === true,
    ageIfStalled: async () => {},
    ageOverdue: async (events) => {
      if (script.ages) for (const event of events) due[event] = now + 50;
      return script.ages === true;
    },
    stageNudge: async () => due.push(now + nudgeMs) - 1,
  };
  return { ending: new Ending(run, { ...TERMS, ...terms }), run };
}

async function ended(part: "backlog" | "canary", script: Script, terms?: Partial<Terms>) {
  const { ending, run } = scripted(script, terms);
  return { ...(await ending[part]()), tookMs: run.clock() };
}
const backlog = (script: Script, terms?: Partial<Terms>) => ended("backlog", script, terms);
const canary = (script: Script, terms?: Partial<Terms>) => ended("canary", script, terms);

describe("the backlog", () => {
  test("settles one quiet window after its last event", async () => {
    expect(await backlog({ due: [20, 300] })).toEqual({ outcome: "settled", deadlineMs: 1000, tookMs: 400 });
  });

  test("has the whole deadline, and then a nudge shows whether the relay has passed it by", async () => {
    const nudge = { event: 1, missing: [0] };
    expect(await backlog({ due: [NEVER] })).toEqual({ outcome: "expired", deadlineMs: 1000, nudge, tookMs: 1350 });
    expect(await backlog({ due: [NEVER], nudgeMs: NEVER })).toMatchObject({ outcome: "expired", nudge, tookMs: 2000 });
  });

  test("does not count the time that the relay takes to start, or may back off", async () => {
    expect(await backlog({ due: [5900], readyAt: 5000 })).toMatchObject({ outcome: "settled" });
    expect(await backlog({ due: [6100], readyAt: 5000 })).toMatchObject({ outcome: "expired", deadlineMs: 6000 });
    expect(await backlog({ due: [2900] }, { backOffMs: 2000 })).toMatchObject({ outcome: "settled" });
  });

  test("gets no more time for being long, if the relay is not at it", async () => {
    expect(await backlog({ due: Array(500).fill(NEVER) }, { perEventMs: 100 })).toMatchObject({ deadlineMs: 1300 });
  });

  test("is not waited for once the config is known not to work", async () => {
    const outcome = await backlog({ due: [NEVER], hopeless: true }, { trial: true });
    expect(outcome).toEqual({ outcome: "expired", deadlineMs: 0, tookMs: 0 });
  });
});

describe("a promised deadline", () => {
  test("is not doubled by the grace of a second run", async () => {
    const late = { events: [0], afterMs: 1500 };
    expect(await backlog({ due: [1500] }, { graceMs: 1000 })).toMatchObject({
      outcome: "settled",
      deadlineMs: 1000,
      late,
    });
    expect(await backlog({ due: [900] }, { graceMs: 1000 })).not.toHaveProperty("late");
  });

  test("is missed by an event that comes only once its row has been aged", async () => {
    expect(await backlog({ due: [NEVER], ages: true })).toMatchObject({ outcome: "settled", late: { events: [0] } });
  });
});

describe("a silent connection", () => {
  test("is waited for once, and then the usual deadline", async () => {
    const outcome = await backlog({ due: [NEVER], silencedUntil: NEVER, nudgeMs: NEVER });
    expect(outcome).toMatchObject({ outcome: "expired", deadlineMs: 61_000, tookMs: 62_000 });
  });

  test("starts the usual deadline when it is given up", async () => {
    expect(await backlog({ due: [30_900], silencedUntil: 30_000 })).toMatchObject({ outcome: "settled" });
    expect(await backlog({ due: [31_100], silencedUntil: 30_000 })).toMatchObject({ outcome: "expired" });
  });

  test("is not waited for by events that came another way", async () => {
    expect(await backlog({ due: [200], silencedUntil: NEVER })).toMatchObject({ outcome: "settled", tookMs: 300 });
  });
});

describe("missing events whose rows look delivered", () => {
  test.each([0, NEVER])("cut the wait short (silent until %d)", async (silencedUntil) => {
    const outcome = await backlog({ due: [NEVER], marked: [0], silencedUntil }, { trustRows: true });
    expect(outcome).toMatchObject({ outcome: "expired", cutShort: true, deadlineMs: 100, nudge: { missing: [0] } });
  });

  test.each([
    ["another is still pending", { due: [NEVER, NEVER], marked: [0] }, true],
    ["the rows are not trusted", { due: [NEVER], marked: [0] }, false],
    ["the relay is still publishing", { due: [NEVER], marked: [0], resendMs: 50 }, true],
  ])("do not if %s", async (_, script, trustRows) => {
    expect(await backlog(script, { trustRows })).toMatchObject({ cutShort: undefined, deadlineMs: 1000 });
  });
});

describe("a crawling backlog", () => {
  const every = (ms: number, count: number) => Array.from({ length: count }, (_, index) => (index + 1) * ms);

  test("has more time while first sends keep coming", async () => {
    expect(await backlog({ due: every(500, 7) })).toMatchObject({ outcome: "settled" });
  });

  test("but not for ever, and a nudge that passes it shows no loss", async () => {
    const outcome = await backlog({ due: every(200, 100) });
    expect(outcome).toMatchObject({ outcome: "expired", deadlineMs: 4000, nudge: undefined });
  });

  test("has no such limit where the harness sets the pace", async () => {
    expect(await backlog({ due: every(200, 100) }, { free: false })).toMatchObject({ outcome: "settled" });
  });
});

describe("a relay that keeps publishing", () => {
  test("is restless after twenty more rounds, or else at a deadline", async () => {
    expect(await backlog({ due: [0], resendMs: 20 })).toMatchObject({ outcome: "restless", tookMs: 420 });
    const spared = await backlog({ due: [0], resendMs: 20 }, { spareRounds: 100 });
    expect(spared).toMatchObject({ outcome: "restless", tookMs: 2300 });
  });
});

describe("the canary", () => {
  test("ends the run as soon as it has arrived and every row is marked", async () => {
    expect(await canary({ due: [50], marksAt: 80 }, { timersMs: 5000 })).toMatchObject({
      outcome: "settled",
      tookMs: 80,
    });
  });

  test("shows a relay that has stopped working", async () => {
    expect(await canary({ due: [0, NEVER], nudgeMs: NEVER })).toMatchObject({
      outcome: "expired",
      nudge: { missing: [1] },
    });
  });

  test("waits out the timers while a row is not marked, and only then", async () => {
    expect(await canary({ due: [50], marksAt: 3000 }, { timersMs: 5000 })).toMatchObject({ tookMs: 3000 });
    expect(await canary({ due: [50], marksAt: NEVER }, { timersMs: 5000 })).toMatchObject({ tookMs: 5050 });
    expect(await canary({ due: [50] }, { timersMs: 5000 })).toMatchObject({ outcome: "settled", tookMs: 150 });
  });

  test("does not wait them out for a relay that resends without end", async () => {
    const outcome = await canary({ due: [0], marksAt: NEVER, resendMs: 20 }, { timersMs: 60_000 });
    expect(outcome).toMatchObject({ outcome: "restless", tookMs: 840 });
  });
});
