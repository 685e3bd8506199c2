import type { IncomingMessage } from "node:http";
import { excerpt } from "../gate/wire.js";
import { httpRequest } from "../launch/dial.js";
import type { Config } from "../model/config.js";
import type { StageRequest } from "../model/config-stage.js";
import { messageOf, UsageError } from "../model/errors.js";
import { fieldOf } from "../model/payload.js";
import { fill, fillAll, readsStdin, type Values } from "../model/placeholders.js";
import { describeExit, type ProcessTree } from "../system/process.js";
import type { Actor } from "./actor.js";
import { AGGREGATE } from "./workload.js";

export interface Answer {
  /** What the application answered, if that was not success. */
  error?: string | undefined;
  captured?: Values;
}

/** Asks an application to stage one transaction. */
export type Ask = (actor: Actor, events: Values[]) => Promise<Answer>;

const REPLY_BYTES = 2 ** 20;

async function bodyOf(response: IncomingMessage): Promise<Buffer> {
  let body = Buffer.alloc(0);
  for await (const chunk of response) if (body.length < REPLY_BYTES) body = Buffer.concat([body, chunk]);
  return body;
}

function capturedFrom({ capture }: StageRequest, { headers }: IncomingMessage, body: Buffer): Values {
  const entries = Object.entries(capture).map(([name, place]) => {
    const value =
      place.body === undefined ? headers[place.header?.toLowerCase() ?? ""] : fieldOf(body.toString(), place.body);
    if (value !== undefined) return [`captured.${name}`, String(value)];
    const wanted = place.body === undefined ? `header ${place.header}` : `"${place.body}" in its JSON body`;
    throw new UsageError(`stage.http captures ${name}, but the reply has no ${wanted}. The body is: ${excerpt(body)}`);
  });
  return Object.fromEntries(entries);
}

function overHttp(http: NonNullable<Config["stage"]["http"]>): Ask {
  return async (actor, [event = {}]) => {
    const request = (event[AGGREGATE] === undefined && http.first) || http;
    const { url, method, headers, body } = request;
    const values = { ...actor.values, ...event };
    // A captured Location is a path already.
    const inUrl = Object.entries(event).map(([name, value]) => [
      name,
      value.startsWith("/") ? value : encodeURIComponent(value),
    ]);
    const target = fill(url, { ...actor.values, ...Object.fromEntries(inUrl) });
    const options = { method, headers: fillAll(headers, values) };
    const sent = body && fill(body, values);
    try {
      const response = await httpRequest(actor.dial, target, options, sent);
      const [status, reply] = [response.statusCode ?? 0, await bodyOf(response)];
      return status < 300
        ? { captured: capturedFrom(request, response, reply) }
        : { error: `HTTP ${status} ${excerpt(reply)}` };
    } catch (error) {
      if (error instanceof UsageError) throw error;
      return { error: messageOf(error) };
    }
  };
}

const oncePerEvent: Ask = async (actor, [event]) => {
  const exit = await (await actor.spawn(event)).exited;
  return { error: exit.code === 0 ? undefined : `it ${describeExit(exit)}` };
};

interface Session {
  tree: ProcessTree;
  gone: boolean;
  answer?: ((error: string | undefined) => void) | undefined;
}

/** One process serves one transaction at a time. A second is started while the first has its COMMIT held. */
function overStdin(): Ask {
  const free: Session[] = [];
  const open = async (actor: Actor): Promise<Session> => {
    let unfinished = "";
    const onOutput = (text: string): void => {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop()?.slice(-1000) ?? "";
      for (const line of lines)
        if (/^(staged\s*$|failed)/.test(line)) session.answer?.(line[0] === "s" ? undefined : line);
    };
    const session: Session = { tree: await actor.spawn({}, { stdin: true, onOutput }), gone: false };
    session.tree.exited.then((exit) => {
      session.gone = true;
      session.answer?.(`it ${describeExit(exit)}`);
    });
    return session;
  };
  return async (actor, values) => {
    while (free.at(-1)?.gone) free.pop();
    const session = free.pop() ?? (await open(actor));
    const events = values.map((event) => ({
      id: event["event.id"],
      aggregate: event["event.aggregate"],
      version: Number(event["event.version"]),
      type: event["event.type"] || undefined,
      payload: event["event.payload"],
    }));
    const error = await new Promise<string | undefined>((resolve) => {
      session.answer = resolve;
      // A kill may have come while it was starting.
      if (session.gone) resolve("it ended before it was asked");
      session.tree.stdin?.write(`${JSON.stringify({ events })}\n`);
    });
    free.push(session);
    return { error };
  };
}

export function askerFor(stage: Config["stage"]): Ask {
  return stage.http ? overHttp(stage.http) : readsStdin(stage) ? overStdin() : oncePerEvent;
}
