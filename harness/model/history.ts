import type { DatabaseName } from "../adapters/products.js";
import type { Broker, Promises, Service } from "./config.js";
import type { DeliveredRow, FaultAction, Operation } from "./plan.js";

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
  /** The value of `${event.aggregate}`, or the id that the application answered with. Absent if there is neither. */
  aggregateId?: string | undefined;
  version: number;
  /** The value of `${event.type}`, and by sink the destination that the config gives that type. */
  type?: string | undefined;
  routes?: Record<string, string> | undefined;
  /** An index into `History.transactions`. */
  transaction: number;
  /** JSON text. Absent when the config does not stage `${event.payload}`. */
  payload?: string | undefined;
  /** Absent for a plain payload. */
  style?: "awkward" | "large" | "oversized" | "malformed" | undefined;
  /** The broker refuses every publish of it. */
  poison?: boolean | undefined;
}

export interface Transaction {
  /** `writer` for the harness's own SQL, else the actor that was asked to stage. */
  by: string;
  events: EventRef[];
  began: Moment;
  /** The plan left it open while the relays ran on. */
  leftOpen?: boolean | undefined;
  /** It staged a canary or the nudge, once every fault had been healed. */
  closing?: boolean | undefined;
  /** When the COMMIT went to the database. */
  commitSent?: Moment | undefined;
  ended?: Moment | undefined;
  /** As the database tells it. `open` at the end of a run means that it is still in doubt. */
  outcome: "committed" | "rolled-back" | "open";
  /** What the application answered, if that was not success. */
  error?: string | undefined;
}

export type Boundary = "begin" | "commit" | "rollback" | "prepare" | "commit-prepared";

/** One message in a publish. */
export interface PublishedMessage {
  events: EventRef[];
  /** Its topic or exchange. */
  destination: string;
  /** The start of its key or routing key. */
  key: string | null;
  /** The sorted names of its headers and of the properties that it sets. */
  headers: string[];
  /** It does not ask the broker to keep it in memory only. */
  durable: boolean;
}

export interface Step {
  actor: string;
  service: Service;
  /** Numbers the connections of a run. */
  connection: number;
  /** In a cluster, the node that the connection leads to. */
  node?: number | undefined;
  /** The connection leads to a pooler. */
  pooled?: boolean | undefined;
  operation: Operation;
  /** A query's normalised SQL; a publish's topic, or its exchange and routing key. */
  statement: string;
  /** The SQL with its parameters, or the start of the message. */
  detail: string;
  /** The events in the request, or those that a checkpoint or a broker's commit covers. */
  events: EventRef[];
  /** The events in the reply: a claim. */
  claimed: EventRef[];
  /** The sinks that a publish is addressed to. */
  sinks?: string[] | undefined;
  /** The acknowledgement that a publish asks for. `transaction` leaves it to a later `broker-commit`. */
  acks?: "all" | "leader" | "none" | "transaction" | undefined;
  /** A message that is not persistent. */
  transient?: boolean | undefined;
  messages?: PublishedMessage[] | undefined;
  /** The last transaction boundary that a query asks for. `ends` says what happened. */
  boundary?: Boundary | undefined;
  /** The query begins a transaction, whatever else it does. */
  opens?: boolean | undefined;
  /** The query does nothing but begin or end transactions. */
  bare?: boolean | undefined;
  /** Each statement of the query is a plain SELECT … FROM. */
  readOnly?: boolean | undefined;
  /** The count in the query's first LIMIT or FETCH FIRST, literal or bound. */
  limit?: number | undefined;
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
  /** The broker acked the publish and did not store it, since it had a message with the same id. */
  deduplicated?: boolean | undefined;
  /** Rows that a query returned or changed. */
  rows?: number | undefined;
  /** The reply says that the query changed rows. Those that a function changes show only in `History.changes`. */
  wrote?: boolean | undefined;
  /** Queries in one transaction share a number. A statement outside BEGIN has one of its own. */
  transaction?: number | undefined;
  /** How this step ended its transaction. */
  ends?: "commit" | "rollback" | undefined;
}

export interface ColumnChange {
  name: string;
  /** The start of each value, as text. */
  from: string | null;
  to: string | null;
}

/** A committed change to a row, from the database's own log. Staging and ageing are left out. */
export interface RowChange {
  /** When it was committed. */
  at: Moment;
  /** Changes that were committed together share a number. */
  commit: number;
  table: string;
  kind: "insert" | "update" | "delete";
  /** The events whose ids the row holds. A row with none may be a cursor, a lease or a heartbeat. */
  events: EventRef[];
  /** What an update changed. */
  columns: ColumnChange[];
}

/** Events that were pushed to an actor: by a replication stream, a notification or a broker. */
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
  /** The connections that the actor tried to make during an outage, where they were counted. */
  attempts?: number | undefined;
}

/** What one node of a cluster is doing. Nodes are counted from 1. */
export interface NodeState {
  node: number;
  state: "leads" | "follows" | "down";
  /** What it leads, such as a topic's partitions. */
  of?: string | undefined;
}

/** A node's state at the start of a run, or when it was seen to have changed. */
export interface NodeRecord extends NodeState {
  at: Moment;
  service: Service;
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
   * `exited` is an exit that no fault asked for, `finished` the end of one round of a cron relay, and
   * `disconnected` is any end of a connection. `streaming` starts a
   * replication stream, and `subscribed` a consumer's reading. `joined-group` is a consumer group, whose state
   * the whole server shares.
   */
  what: "started" | "ready" | "exited" | "finished" | "connected" | "disconnected" | Notice;
  service?: Service | undefined;
  /** An exit's status, or what a client that hung up had asked for and been denied. */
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
  /** The topic or exchange, in a sink that has several. */
  destination?: string | undefined;
  /** Where the broker has partitions. */
  partition?: number | undefined;
  messageId?: string | undefined;
  /** Its message holds other events too, so that message's id says nothing about this one. */
  batched?: boolean | undefined;
  /** How the payload differs from the staged one, if it does. */
  altered?: string | undefined;
  /** Nothing of the payload is in the message. */
  emptied?: boolean | undefined;
}

export interface Sink {
  name: string;
  broker: Broker;
  /** In the broker's order: the queue's, or each partition's. */
  sends: Send[];
  /** Messages with no event id in them: how many, and an outline of the first. */
  unrecognised?: { count: number; sample: string } | undefined;
}

/** An event that the relay set aside, where the config's `deadLetters` says that it may. */
export interface Parked {
  event: EventRef;
  /** When it was first seen there. */
  at: Moment;
}

/** How a run ended. */
export interface Drain {
  began: Moment;
  ended: Moment;
  /** The time that the backlog was given. */
  deadlineMs: number;
  /** `restless`: every event arrived, but the relays never stopped publishing. */
  outcome: "settled" | "expired" | "restless";
  /** Events that came after the deadline but before any nudge, and how long the last of them took. */
  late?: { events: EventRef[]; afterMs: number } | undefined;
  /** The deadline was not waited out, since the row of each missing event looked delivered. */
  cutShort?: boolean | undefined;
  /** Once the backlog had arrived, these events were staged to show that the relay still works. */
  canary?: { at: Moment; events: EventRef[] } | undefined;
  /** When events were missing after the deadline, one more was staged, to tell loss from a stall. */
  nudge?: { event: EventRef; missing: EventRef[] } | undefined;
}

/** A moment at which every event had been acked and the relays were quiet. */
export interface Rest {
  at: Moment;
  /** The relays had been left idle for the whole of `recoveryMs`. */
  long: boolean;
}

/** The total time for which the harness and the actors waited for CPU. */
export interface Load {
  harnessMs: number;
  actorsMs: number;
}

/** Why a run cannot be trusted to pass. */
export interface Doubt {
  /**
   * `not-reached`: a point never came, or a fault had nothing to land on, so the run tested less than it meant to.
   * `unfinished`: staging or the drain did not come to a clean end. `unjudged`: nothing in the run can be judged.
   * `unconfirmed`: a violation was seen, and neither confirmed nor explained. `unfit`: the config failed on this run.
   */
  kind: "not-reached" | "unfinished" | "unjudged" | "unconfirmed" | "unfit";
  text: string;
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

/** How a relay treats an event when nothing goes wrong. */
export interface Learned {
  delivered?: DeliveredRow | undefined;
  /** By sink, and then by type or else by version, the route that every such event took. */
  routes?: Record<string, Record<string, string>> | undefined;
}

/** Everything that happened in a run. Checkers and reports read nothing else. */
export interface History {
  mode: "lock-step" | "free";
  order: Promises["order"];
  /** Read it with `databaseIn`, since a stored history may lack it. */
  database?: DatabaseName | undefined;
  /** What the runs with no fault showed, where there were any. */
  learned?: Learned | undefined;
  /** The mode of the pooler that the actors went through, if there was one. */
  pooler?: "transaction" | "session" | undefined;
  /** The config's `timers.leaseMs`. */
  leaseMs?: number | undefined;
  nodes?: NodeRecord[] | undefined;
  actors: Actor[];
  events: StagedEvent[];
  transactions: Transaction[];
  /** In the order in which their requests reached a gate. */
  steps: Step[];
  receipts: Receipt[];
  faults: Fault[];
  incidents: Incident[];
  output: Output[];
  /** In the order of their commits. */
  changes: RowChange[];
  /** Why `changes` may be incomplete, if the database's log could not be read. */
  changesUnread?: string | undefined;
  rests: Rest[];
  /** When the rows were aged. */
  aged: Moment[];
  /** The columns that were aged with no `timers.ageSql`, because the relay had written times or counts there. */
  agedColumns: string[];
  load: Load;
  sinks: Sink[];
  /** The events in the dead letters when the run ended. */
  parked?: Parked[] | undefined;
  effects: Effects[];
  observations: Observation[];
  series: Series[];
  drain?: Drain | undefined;
  doubts: Doubt[];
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
    changes: [],
    rests: [],
    aged: [],
    agedColumns: [],
    load: { harnessMs: 0, actorsMs: 0 },
    sinks: [],
    effects: [],
    observations: [],
    series: [],
    doubts: [],
  };
}
