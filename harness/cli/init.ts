import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { stringify } from "yaml";
import { DRAFT_DESTINATION, type StageDraft } from "../adapters/adapter.js";
import { BROKERS, type Broker, DEFAULT_DATABASE, PRODUCTS } from "../adapters/products.js";
import { ADAPTERS } from "../adapters/registry.js";
import { CONFIG_SHAPE } from "../config/shape.js";
import { sqlFilesOf } from "../config/sql-files.js";
import type { Config } from "../model/config.js";
import { messageOf, UsageError } from "../model/errors.js";
import { setUpsFor } from "../model/set-ups.js";
import { pathArgument } from "../report/phrases.js";
import { readTextFile } from "../system/text-file.js";
import { type Project, projectIn } from "./init-project.js";

export interface InitOptions {
  config: string;
  /** The SQL files that create the team's tables, or folders or patterns of them. */
  schema?: string[] | undefined;
  /** Each is `name=value`, for a placeholder in those files. */
  variable?: string[] | undefined;
  broker?: Broker | undefined;
}

type Setup = Pick<Config["setup"], "sql" | "variables">;

const EDITOR_SCHEMA = "crashtest.schema.json";
const TITLE = "outbox-crashtest config";

const oneLine = (text: string): string => text.replace(/[\p{Cc}\u2028\u2029]/gu, " ");
const flow = (value: unknown): string =>
  stringify(value, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0, blockQuote: false }).trim();

const database = PRODUCTS[DEFAULT_DATABASE];

function envOf({ isSpring }: Project, broker: Broker): string[] {
  const style = isSpring ? "spring" : "plain";
  const port = { [isSpring ? "SERVER_PORT" : "PORT"]: "${instance.port}" };
  const env = { ...database.draftEnv[style], ...PRODUCTS[broker].draftEnv[style], ...port };
  return Object.entries(env).map(([name, value]) => `${name}: ${value}`);
}

function setupOf({ sql: files, variables }: Setup, { migrate }: Project): string[] {
  const command = `command: ${flow(migrate ?? ["npm", "run", "migrate"])}`;
  const entries = Object.entries(database.draftEnv.plain).map(([name, value]) => `${name}: "${value}"`);
  const env = `env: { ${entries.join(", ")} }`;
  if (migrate && files.length === 0) return [`  ${command} # a guess`, `  ${env}`];
  const sql = files.length > 0 ? flow(files) : `[] # such as [schema.sql], from ${database.dumpCommand}`;
  const given = Object.keys(variables).length > 0 ? [`  variables: ${flow(variables)}`] : [];
  return [`  sql: ${sql}`, ...given, `  # ${command}`, `  # ${env}`];
}

function failoverKeys(broker: Broker): string[] {
  return [DEFAULT_DATABASE, broker].flatMap((service) => [
    `#   ${service}:`,
    ...setUpsFor(service).map(({ key, example, gives }) => `#     ${key}: ${example} # ${gives}`),
  ]);
}

function render(name: string, setup: Setup, stage: StageDraft, project: Project, broker: Broker): string {
  const place = PRODUCTS[broker].destinationKey;
  return [
    `# yaml-language-server: $schema=./${EDITOR_SCHEMA}`,
    "# Every key and placeholder is described in docs/config.md of the outbox-crashtest package.",
    `name: ${flow(name)}`,
    "",
    "# Makes the tables in an empty database. Paths are relative to this file.",
    "setup:",
    ...(project.build ? [`  build: ${flow(project.build)} # runs once, first`] : []),
    ...setupOf(setup, project),
    "",
    "# Writes one event as your application would. The harness runs it inside a transaction.",
    ...stage.notes.map((note) => `# ${oneLine(note)}`),
    "stage:",
    ...(stage.integerAggregate ? ["  aggregateType: integer"] : []),
    "  sql: |",
    ...stage.sql.split("\n").map((line) => `    ${line}`),
    "",
    "relay:",
    `  # ${project.note}`,
    `  command: ${flow(project.command)}`,
    "  # The relay does not get your own environment. These names are guesses: use the ones it reads.",
    "  env:",
    ...envOf(project, broker).map((line) => `    ${line}`),
    "",
    "# What the harness reads back to see what was delivered. If events go to several places, give a list.",
    "sinks:",
    `  - ${broker}: { ${place}: ${DRAFT_DESTINATION} } # a guess: the ${place} that your relay publishes to`,
    "",
    "promises:",
    "  order: per-aggregate # or none, or latest-last",
    "  instances: 1 # copies of the relay that may run at once",
    "  # How long the relay may wait on a connection that has gone silent. Set it a little above your own timeouts:",
    "  # a relay that has none is waited for this long, twice.",
    "  silenceMs: 125000",
    "",
    "# Each service is one node, unless you turn on what production has. The check then also makes it fail over.",
    "# services:",
    ...failoverKeys(broker),
    "",
  ].join("\n");
}

/** Writes the JSON Schema, unless a file of that name is there and is not an earlier one of ours. */
async function writeEditorSchema(path: string): Promise<string> {
  if (existsSync(path) && !(await readTextFile(path).catch(() => "")).includes(`"title": "${TITLE}"`)) {
    return `Left ${path} as it is: it is not this tool's.`;
  }
  const schema = { title: TITLE, ...CONFIG_SHAPE, patternProperties: { "^x-": {} } };
  await writeFile(path, `${JSON.stringify(schema, null, 2)}\n`);
  return `Wrote ${path}, for completion in editors.`;
}

function assignment(text: string): [string, string] {
  const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new UsageError(`--variable takes name=value, not ${text}`);
  return [name, value];
}

/** Writes a commented config, drafted from what it can find out. Returns the lines to print. */
export async function init({ config, schema = [], variable = [], broker: chosen }: InitOptions): Promise<string[]> {
  if (!/\.ya?ml$/i.test(config)) {
    const advice = /\.sql$/i.test(config) ? `To draft one from it, give --schema ${config}` : "End its name in .yaml";
    throw new UsageError(`${config}: init writes a YAML config. ${advice}`);
  }
  if (existsSync(config)) throw new UsageError(`${config} already exists. Remove it, or give another name`);
  const folder = dirname(resolve(config));
  const variables = Object.fromEntries(variable.map(assignment));
  const files = await Promise.all(schema.map((entry) => sqlFilesOf(".", entry)));
  const stage = await ADAPTERS[DEFAULT_DATABASE].draftStage(files.flat(), variables);
  const project = await projectIn(folder);
  const broker = chosen ?? project.broker ?? BROKERS[0];
  const name = basename(folder).replaceAll("$", "").slice(0, 200) || "relay";
  const text = render(
    name,
    { sql: schema.map((entry) => relative(folder, resolve(entry)) || "."), variables },
    stage,
    project,
    broker,
  );
  try {
    await mkdir(folder, { recursive: true });
    await writeFile(config, text, { flag: "wx" });
    return [
      `Wrote ${config}.`,
      await writeEditorSchema(join(dirname(config), EDITOR_SCHEMA)),
      ...stage.notes,
      ...(chosen ? [] : [`Took ${broker} for the broker; --broker chooses the other.`]),
      "Correct the guesses in stage.sql, relay.command, relay.env and sinks. Then run:",
      `  npx outbox-crashtest check${config === "crashtest.yaml" ? "" : ` ${pathArgument(config)}`}`,
    ].map(oneLine);
  } catch (cause) {
    throw new UsageError(`cannot write ${config}: ${messageOf(cause)}`, { cause });
  }
}
