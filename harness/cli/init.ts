import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { stringify } from "yaml";
import { DRAFT_DESTINATION, type StageDraft } from "../adapters/adapter.js";
import { BROKERS, type Broker, DEFAULT_DATABASE, PRODUCTS } from "../adapters/products.js";
import { ADAPTERS } from "../adapters/registry.js";
import { CONFIG_SHAPE } from "../config/shape.js";
import { messageOf, UsageError } from "../model/errors.js";
import { pathArgument } from "../report/phrases.js";
import { readTextFile } from "../system/text-file.js";
import { type Project, projectIn } from "./init-project.js";

export interface InitOptions {
  config: string;
  /** A SQL file that creates the team's tables. */
  schema?: string | undefined;
  broker?: Broker | undefined;
}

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

function setupOf(sqlFile: string | undefined, { migrate }: Project): string[] {
  const command = `command: ${flow(migrate ?? ["npm", "run", "migrate"])}`;
  const variables = Object.entries(database.draftEnv.plain).map(([name, value]) => `${name}: "${value}"`);
  const env = `env: { ${variables.join(", ")} }`;
  if (migrate && !sqlFile) return [`  ${command} # a guess from package.json`, `  ${env}`];
  const sql = sqlFile ? flow([sqlFile]) : `[] # such as [schema.sql], from ${database.dumpCommand}`;
  return [`  sql: ${sql}`, `  # ${command}`, `  # ${env}`];
}

function render(
  name: string,
  sqlFile: string | undefined,
  stage: StageDraft,
  project: Project,
  broker: Broker,
): string {
  const place = PRODUCTS[broker].destinationKey;
  return [
    `# yaml-language-server: $schema=./${EDITOR_SCHEMA}`,
    "# Every key and placeholder is described in docs/config.md of the outbox-crashtest package.",
    `name: ${flow(name)}`,
    "",
    "# Makes the tables in an empty database. Paths are relative to this file.",
    "setup:",
    ...(project.build ? [`  build: ${flow(project.build)} # runs once, first`] : []),
    ...setupOf(sqlFile, project),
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
    "# What the harness reads back to see what was delivered.",
    "sinks:",
    `  - ${broker}: { ${place}: ${DRAFT_DESTINATION} } # a guess: the ${place} that your relay publishes to`,
    "",
    "promises:",
    "  order: per-aggregate # or none, or latest-last",
    "  instances: 1 # copies of the relay that may run at once",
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

/** Writes a commented config, drafted from what it can find out. Returns the lines to print. */
export async function init({ config, schema, broker: chosen }: InitOptions): Promise<string[]> {
  if (!/\.ya?ml$/i.test(config)) {
    const advice = /\.sql$/i.test(config) ? `To draft one from it, give --schema ${config}` : "End its name in .yaml";
    throw new UsageError(`${config}: init writes a YAML config. ${advice}`);
  }
  if (existsSync(config)) throw new UsageError(`${config} already exists. Remove it, or give another name`);
  const folder = dirname(resolve(config));
  const stage = await ADAPTERS[DEFAULT_DATABASE].draftStage(schema);
  const project = await projectIn(folder);
  const broker = chosen ?? project.broker ?? BROKERS[0];
  const name = basename(folder).replaceAll("$", "").slice(0, 200) || "relay";
  const text = render(name, schema && relative(folder, resolve(schema)), stage, project, broker);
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
