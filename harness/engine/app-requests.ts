import { finished } from "node:stream";
import { excerpt } from "../gate/wire.js";
import { httpRequest } from "../launch/dial.js";
import type { Config } from "../model/config.js";
import { messageOf } from "../model/errors.js";
import { fill, fillAll, readsStdin, type Values } from "../model/placeholders.js";
import { describeExit, type ProcessTree } from "../system/process.js";
import type { Actor } from "./actor.js";

/** Asks an application to stage one transaction. Resolves to what it answered, if that was not success. */
export type Ask = (actor: Actor, events: Values[]) => Promise<string | undefined>;

type Http = NonNullable<Config["stage"]["http"]>;

function overHttp({ url, method, headers, body }: Http): Ask {
  return (actor, [event = {}]) => {
    const values = { ...actor.values, ...event };
    const inUrl = Object.entries(event).map(([name, value]) => [name, encodeURIComponent(value)]);
    const target = fill(url, { ...actor.values, ...Object.fromEntries(inUrl) });
    const options = { method, headers: fillAll(headers, values) };
    return httpRequest(actor.dial, target, options, body && fill(body, values)).then(
      (response) =>
        new Promise((resolve) => {
          const status = response.statusCode ?? 0;
          let start: Buffer | undefined;
          response.on("data", (chunk) => {
            start ??= chunk;
          });
          finished(response, () => resolve(status < 300 ? undefined : `HTTP ${status} ${start ? excerpt(start) : ""}`));
        }),
      messageOf,
    );
  };
}

const oncePerEvent: Ask = async (actor, [event]) => {
  const exit = await (await actor.spawn(event)).exited;
  return exit.code === 0 ? undefined : `it ${describeExit(exit)}`;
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
      payload: event["event.payload"],
    }));
    const error = await new Promise<string | undefined>((resolve) => {
      session.answer = resolve;
      // A kill may have come while it was starting.
      if (session.gone) resolve("it ended before it was asked");
      session.tree.stdin?.write(`${JSON.stringify({ events })}\n`);
    });
    free.push(session);
    return error;
  };
}

export function askerFor(stage: Config["stage"]): Ask {
  return stage.http ? overHttp(stage.http) : readsStdin(stage) ? overStdin() : oncePerEvent;
}
