import { isAbsolute, normalize, sep } from "node:path";
import type { BrokerProduct } from "../adapters/product.js";
import { BROKERS, PRODUCTS } from "../adapters/products.js";
import { type Config, type ProcessConfig, type SinkConfig, sinkName } from "../model/config.js";
import { messageOf } from "../model/errors.js";
import { mentions, readsStdin } from "../model/placeholders.js";
import { consumerCopies } from "../model/plan.js";
import type { Path, Problem } from "./problems.js";

type Problems = Generator<Problem>;

const given = (part: object): string[] =>
  Object.entries(part).flatMap(([key, value]) => (value === undefined ? [] : [key]));

function* stageRules(stage: Config["stage"], hasRelay: boolean): Problems {
  const { sql, copy, command, http, env, files, ready } = stage;
  const ways = given({ sql, copy, [command ? "command" : "http"]: command ?? http });
  if (ways.length !== 1) {
    const has = ways.length > 0 ? `It has ${ways.join(" and ")}.` : "It has none.";
    yield { path: ["stage"], message: `needs exactly one of sql, copy, or command (with or without http). ${has}` };
    return;
  }
  const perEvent = sql ?? copy ?? http ?? [command, env];
  if (!readsStdin(stage) && !mentions(perEvent, "event.id") && !mentions(perEvent, "event.payload")) {
    yield {
      path: ["stage", http ? "http" : String(ways[0])],
      message: "must use ${event.id} or ${event.payload}: the harness recognises an event in a message by its id.",
    };
  }
  if (command && http && mentions([command, env], "event.")) {
    yield {
      path: ["stage", mentions(command, "event.") ? "command" : "env"],
      message: "serves every request of stage.http, so it cannot take an ${event.…}. Put that in stage.http.",
    };
  }
  if (http && !command && !hasRelay) {
    yield { path: ["stage", "http"], message: "has nothing to go to. Add stage.command or a relay." };
  }
  if (http && !/^(https?:\/\/|\$\{)/.test(http.url)) {
    yield { path: ["stage", "http", "url"], message: "must be a whole URL: http://127.0.0.1:${instance.port}/…" };
  }
  const { timeoutMs: _, ...conditions } = ready;
  for (const [key, part] of Object.entries({ env, files, ready: conditions })) {
    if (!command && given(part).length > 0) {
      yield { path: ["stage", key], message: "applies only to stage.command, and there is none." };
    }
  }
}

function* processRules({ env, files, ready }: ProcessConfig, path: Path): Problems {
  for (const name of Object.keys(files)) {
    const inside = normalize(name);
    if (isAbsolute(name) || [".", ".."].includes(inside.split(sep)[0] ?? "") || inside.endsWith(sep)) {
      yield { path: [...path, "files", name], message: "must name a file inside ${instance.dir}, relative to it." };
    }
  }
  for (const name of Object.keys(env).filter((one) => !/^[^=\0]+$/.test(one))) {
    yield { path: [...path, "env", name], message: 'is not a variable\'s name. Write "NAME: value".' };
  }
  if (ready.http !== undefined && !/^(https?:\/\/|\$\{)/.test(ready.http)) {
    yield { path: [...path, "ready", "http"], message: "must be a whole URL: http://127.0.0.1:${instance.port}/…" };
  }
  try {
    new RegExp(ready.log ?? "");
  } catch (error) {
    yield { path: [...path, "ready", "log"], message: `${messageOf(error)}. Write \\ before a literal ( or [.` };
  }
}

function* sinkRules(sinks: SinkConfig[]): Problems {
  const names = new Set<string>();
  for (const [at, sink] of sinks.entries()) {
    const { messageId } = sink;
    const path = ["sinks", at];
    if (messageId && given(messageId).length !== 1) {
      yield { path: [...path, "messageId"], message: "needs exactly one of header, body and key." };
    }
    const [broker, ...others] = BROKERS.filter((name) => sink[name] !== undefined);
    if (!broker || others.length > 0) {
      const choices = new Intl.ListFormat("en-GB").format(BROKERS);
      yield { path, message: `needs exactly one of ${choices}. Each sink is an item of its own, after a "-".` };
      continue;
    }
    const product: BrokerProduct = PRODUCTS[broker];
    for (const problem of product.sinkProblems(sink[broker])) {
      yield { ...problem, path: [...path, broker, ...problem.path] };
    }
    if (names.has(sinkName(sink))) {
      const message = `another sink is already called "${sinkName(sink)}". Give each its own name.`;
      yield { path: [...path, "name"], message };
    }
    names.add(sinkName(sink));
  }
}

function* consumerRules(consumers: Config["consumers"]): Problems {
  const names = new Set<string>();
  for (const [at, consumer] of consumers.entries()) {
    const path = ["consumers", at, "name"];
    if (/^([a-z]|app|writer)$/i.test(consumer.name)) {
      yield { path, message: 'a single letter, "app" and "writer" are the harness\'s names for other processes.' };
    }
    const taken = consumerCopies(consumer).find((name) => names.has(name));
    if (taken) yield { path, message: `another consumer, or an instance of one, is already called "${taken}".` };
    for (const name of consumerCopies(consumer)) names.add(name);
    yield* processRules(consumer, ["consumers", at]);
  }
}

/** The rules that span several keys, for those top-level parts of a config that have the right shape. */
export function* ruleProblems({ stage, relay, sinks, consumers }: Partial<Config>, hasRelay: boolean): Problems {
  if (stage) {
    yield* stageRules(stage, hasRelay);
    yield* processRules(stage, ["stage"]);
  }
  if (relay) {
    if (!relay.command && !relay.image) yield { path: ["relay"], message: "needs a command or an image." };
    yield* processRules(relay, ["relay"]);
  }
  yield* sinkRules(sinks ?? []);
  yield* consumerRules(consumers ?? []);
}
