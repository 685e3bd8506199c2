// The diagram's lanes, and what each is doing from moment to moment.
import { DEFAULT_DATABASE, isDatabase, type Service, titleOf } from "../../adapters/products.js";
import type { Moment } from "../../model/history.js";
import { groupBy } from "../../model/reading.js";
import type { Excerpt } from "../excerpt.js";

export interface Lane {
  /** `actor:NAME` or `service:NAME`, since a consumer may have a service's name. */
  id: string;
  title: string;
}

export type LaneState = "idle" | "transaction" | "down";

export const actorLane = (name: string): string => `actor:${name}`;
export const serviceLane = (service: Service): string => `service:${service}`;

/** In the order in which an event travels, so that most arrows join neighbours. */
export function lanesOf({ actors, transactions, sinks, steps }: Excerpt): Lane[] {
  const playing = (wanted: string): Lane[] =>
    actors
      .filter(({ role }) => role === wanted)
      .map(({ name, role }) => ({ id: actorLane(name), title: role === "application" ? role : `${role} ${name}` }));
  const lane = (service: Service): Lane => ({ id: serviceLane(service), title: titleOf(service) });
  const brokers = new Set([...sinks.map(({ broker }) => broker), ...steps.map(({ service }) => service)]);
  return [
    ...(transactions.some(({ by }) => by === "writer") ? [{ id: actorLane("writer"), title: "writer" }] : []),
    ...playing("application"),
    lane(DEFAULT_DATABASE),
    ...playing("relay"),
    ...[...brokers].filter((service) => !isDatabase(service)).map(lane),
    ...playing("consumer"),
  ];
}

interface Span {
  lane: string;
  state: LaneState;
  from: Moment;
  to: Moment;
}

function transactionSpans({ steps, transactions, incidents, whole }: Excerpt): Span[] {
  const state = "transaction";
  const written = transactions
    .filter(({ by }) => by === "writer")
    .map(({ began, ended = Infinity }): Span => ({ lane: actorLane("writer"), state, from: began, to: ended }));
  const numbered = steps.filter((step) => !step.idle && step.transaction !== undefined && step.sent !== undefined);
  const gated = [...groupBy(numbered, (step) => step.transaction).values()].flatMap((members): Span[] => {
    const [first, last] = [members[0], members.at(-1)];
    if (!first?.sent || !last?.sent) return [];
    if (first === last && !/^(begin|start)/i.test(first.statement)) return [];
    // With no COMMIT or ROLLBACK on record it ended with its connection, unless the record is not whole.
    const closed = incidents.find(
      ({ at, actor, what, service }) =>
        at > (last.sent ?? 0) && actor === last.actor && what === "disconnected" && isDatabase(service),
    );
    const to = last.ends || steps.length < whole.steps ? last.sent : (closed?.at ?? Infinity);
    return [{ lane: actorLane(first.actor), state, from: first.sent, to }];
  });
  return [...written, ...gated];
}

function downSpans({ faults, incidents }: Excerpt): Span[] {
  const state = "down";
  const dead = (actor: string, from: Moment): Span => {
    const started = incidents.find((one) => one.at > from && one.actor === actor && one.what === "started");
    return { lane: actorLane(actor), state, from, to: started?.at ?? Infinity };
  };
  const struck = faults.flatMap(({ action, at, ended = Infinity }): Span[] => {
    if (action.do === "kill") return [dead(action.actor, at)];
    if (action.do === "freeze") return [{ lane: actorLane(action.actor), state, from: at, to: ended }];
    return action.do === "crash" ? [{ lane: serviceLane(action.service), state, from: at, to: ended }] : [];
  });
  return [...struck, ...incidents.filter(({ what }) => what === "exited").map(({ actor, at }) => dead(actor, at))];
}

/** For each of the ascending `moments`, the state of each lane just after it. */
export function laneStates(history: Excerpt, lanes: Lane[], moments: Moment[]): LaneState[][] {
  const changes = [...transactionSpans(history), ...downSpans(history)]
    .flatMap(({ lane, state, from, to }) => [
      { at: from, key: `${state} ${lane}`, by: 1 },
      { at: to, key: `${state} ${lane}`, by: -1 },
    ])
    .filter(({ at }) => at < Infinity)
    .sort((a, b) => b.at - a.at);
  const depths = new Map<string, number>();
  return moments.map((moment) => {
    for (let next = changes.at(-1); next && next.at <= moment; next = changes.at(-1)) {
      depths.set(next.key, (depths.get(next.key) ?? 0) + next.by);
      changes.pop();
    }
    return lanes.map(
      ({ id }) => (["down", "transaction"] as const).find((state) => depths.get(`${state} ${id}`)) ?? "idle",
    );
  });
}
