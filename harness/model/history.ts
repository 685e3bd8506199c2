import type { Broker, Promises, Service } from "./config.js";
import type { FaultAction, Operation } from "./plan.js";

/** Microseconds since the run began. No two records share one, so it is also their order. */
export type Moment = number;

/** An index into `History.events`. */
export type EventRef = number;

export interface StagedEvent {
  id: string;
  /** The same in every run of a plan, such as `agg-7 v3`. */
  label: string;
  /** Counted from 1. */
  aggregate: number;
  version: number;
  /** An index into `History.transactions`. */
  transaction: number;
  /** JSON text. Absent when the config does not stage `${event.payload}`. */
  payload?: string | undefined;
  poison?: boolean | undefined;
}

export interface Transaction {
  /** `writer` for the harness's own SQL, else the actor that was asked to stage. */
  by: string;
  events: EventRef[];
  began: Moment;
  /** When the COMMIT went to Postgres. */
  commitSent?: Moment | undefined;
  ended?: Moment | undefined;
  /** As Postgres tells it. `open` at the end of a run means that it is still in doubt. */
  outcome: "committed" | "rolled-back" | "open";
  /** What the application answered, if that was not success. */
  error?: string | undefined;
}

export interface Step {
  actor: string;
  service: Service;
  /** Numbers the connections of a run. */
  connection: number;
  operation: Operation;
  /** A query's normalised SQL; a publish's topic, or its exchange and routing key. */
  statement: string;
  /** The SQL with its parameters, or the start of the message. Cut to a few hundred characters. */
  detail: string;
  /** The events in the request, or those that a checkpoint or a broker's commit covers. */
  events: EventRef[];
  /** The events in the reply: a claim. */
  claimed: EventRef[];
  /** The sinks that a publish is addressed to. */
  sinks?: string[] | undefined;
  /** The acknowledgement that a publish asks for. `transaction` leaves it to a later `broker-commit`. */
  acks?: "all" | "leader" | "none" | "transaction" | undefined;
  /** An AMQP message that is not persistent. */
  transient?: boolean | undefined;
  /** The request reached the gate. */
  offered: Moment;
  /** The gate sent it on. */
  sent?: Moment | undefined;
  /** The reply reached the gate. */
  answered?: Moment | undefined;
  /** The gate passed the reply on. */
  delivered?: Moment | undefined;
  /** The connection ended first. */
  dropped?: Moment | undefined;
  outcome?: "ok" | "error" | undefined;
  /** Command tags, an ack, or the service's error. */
  reply?: string | undefined;
  /** The events of a publish that the broker certainly did not store. */
  refused?: EventRef[] | undefined;
  /** Rows that a query returned or changed. */
  rows?: number | undefined;
  /** The query changed rows. */
  wrote?: boolean | undefined;
  /** Postgres steps in one transaction share a number. A statement outside BEGIN has one of its own. */
  transaction?: number | undefined;
  /** How this step ended its transaction. */
  ends?: "commit" | "rollback" | undefined;
}

/** Events that reached an actor unasked: from a replication stream, a notification or a broker. */
export interface Receipt {
  at: Moment;
  actor: string;
  via: "replication" | "notification" | Broker;
  events: EventRef[];
}

export interface Fault {
  action: FaultAction;
  at: Moment;
  /** When it was healed. Equal to `at` for a fault that takes no time, and absent for one that is never healed. */
  ended?: Moment | undefined;
  /** The service that it struck, if one. */
  service?: Service | undefined;
  /** The step at the point, as an index into `History.steps`. */
  step?: number | undefined;
  phase?: "before" | "applied" | "after" | undefined;
  /** A silenced connection's transaction was still open when the run ended. */
  holdsLocks?: boolean | undefined;
}

export interface Actor {
  name: string;
  role: "relay" | "application" | "consumer";
}

export type Notice = "streaming" | "subscribed" | "joined-group";

/** Something that happened to an actor's process or to one of its connections. */
export interface Incident {
  at: Moment;
  actor: string;
  /**
   * `exited` is an exit that no fault asked for, and `disconnected` is any end of a connection. `streaming` starts a
   * replication stream, and `subscribed` a consumer's reading. `joined-group` is a Kafka consumer group, whose state
   * the whole server shares.
   */
  what: "started" | "ready" | "exited" | "connected" | "disconnected" | Notice;
  service?: Service | undefined;
  /** An exit's status. */
  detail?: string | undefined;
}

export interface Output {
  at: Moment;
  actor: string;
  text: string;
}

/** One event found in a sink. */
export interface Send {
  event: EventRef;
  /** Kafka only. */
  partition?: number | undefined;
  messageId?: string | undefined;
  /** Its message holds other events too, so that message's id says nothing about this one. */
  batched?: boolean | undefined;
  /** How the payload differs from the staged one, if it does. */
  altered?: string | undefined;
}

export interface Sink {
  name: string;
  broker: Broker;
  /** In the broker's order: the queue's, or each partition's. */
  sends: Send[];
  /** Messages with no event id in them: how many, and the start of the first. */
  unrecognised?: { count: number; sample: string } | undefined;
}

export interface Drain {
  began: Moment;
  ended: Moment;
  /** The time that the backlog was given. */
  deadlineMs: number;
  /** `restless`: every event arrived, but the relays never stopped publishing. */
  outcome: "settled" | "expired" | "restless";
  /** After the deadline one more event was staged, to tell loss from a stall. */
  nudge?: { event: EventRef; missing: EventRef[] } | undefined;
}

/** How often a consumer applied each event, by `EventRef`. */
export interface Effects {
  consumer: string;
  counts: number[];
}

export interface Observation {
  name: string;
  at: Moment;
  rows: Record<string, unknown>[];
  error?: string | undefined;
}

export interface Series {
  name: string;
  unit: string;
  points: [at: Moment, value: number][];
}

/** Everything that happened in a run. Checkers and reports read nothing else. */
export interface History {
  mode: "lock-step" | "free";
  order: Promises["order"];
  actors: Actor[];
  events: StagedEvent[];
  transactions: Transaction[];
  /** In the order in which they were offered. */
  steps: Step[];
  receipts: Receipt[];
  faults: Fault[];
  incidents: Incident[];
  output: Output[];
  /** Moments by which the relays, with no fault on them, had recorded everything that they had published. */
  marked: Moment[];
  /** When `timers.ageSql` was run. */
  aged?: Moment[];
  sinks: Sink[];
  effects: Effects[];
  observations: Observation[];
  series: Series[];
  drain?: Drain | undefined;
  /** Why this run cannot be trusted to pass, such as a point that was never reached. */
  doubts: string[];
  /** Why nothing in this run can be judged at all, such as a kill that left the relay alive. */
  spoiled?: string | undefined;
}

export function emptyHistory(mode: History["mode"], order: History["order"]): History {
  return {
    mode,
    order,
    actors: [],
    events: [],
    transactions: [],
    steps: [],
    receipts: [],
    faults: [],
    incidents: [],
    output: [],
    marked: [],
    sinks: [],
    effects: [],
    observations: [],
    series: [],
    doubts: [],
  };
}
