// Draws mutants of the correct fixtures, and writes each as a folder that `check` can be given.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { parse } from "yaml";
import { hashOf } from "../../harness/model/event-ids.js";
import { groupBy } from "../../harness/model/reading.js";
import { shorten } from "../../harness/model/wording.js";
import { packagePath } from "../../harness/system/package.js";
import { type Mutation, mutated, mutationsOf } from "./mutations.js";

/** A correct fixture. The paths are inside `fixtures/`, and the first of `files` is its program. */
interface Original {
  name: string;
  config: string;
  files: string[];
  count: number;
}

const original = (name: string, count: number, config: string, program: string, ...libs: string[]): Original => ({
  name,
  count,
  config: `relays/${name}/${config}.yaml`,
  files: [`relays/${name}/${program}.ts`, ...libs.map((lib) => `lib/${lib}.ts`)],
});

/** The fixtures share their library, so each of its files is mutated under only one of them. */
export const SETS = {
  main: [
    original("ordered", 26, "rabbitmq", "relay", "batch", "database", "outbox"),
    original("leasing", 22, "crashtest", "relay", "rabbitmq", "publisher", "connection"),
    original("replication", 20, "kafka", "relay", "change-stream", "kafka"),
    original("consuming", 12, "crashtest", "consumer", "consumer"),
  ],
  "held-out": [original("cursor", 20, "crashtest", "relay", "loop")],
};

export interface Mutant {
  /** It stays the same when other lines of the file change. */
  id: string;
  original: Original;
  file: string;
  source: string;
  operator: string;
  description: string;
}

function describe(file: string, source: string, { operator, start, end }: Mutation): string {
  const line = source.slice(0, start).split("\n").length;
  return `${file}:${line}, ${operator}: ${shorten(source.slice(start, end).replace(/\s+/g, " "), 110)}`;
}

function mutantsOf(original: Original): Mutant[] {
  const uses = new Map<string, number>();
  return original.files.flatMap((file) => {
    const source = readFileSync(packagePath("fixtures", file), "utf8");
    return mutationsOf(source).map((mutation) => {
      const { operator, start, end } = mutation;
      const key = hashOf(file, operator, source.slice(start, end));
      uses.set(key, (uses.get(key) ?? 0) + 1);
      const id = `${original.name}-${hashOf(key, uses.get(key)).slice(0, 6)}`;
      const description = describe(file, source, mutation);
      return { id, original, file, source: mutated(source, mutation), operator, description };
    });
  });
}

const BUNDLE: BuildOptions = { bundle: true, platform: "node", format: "esm", target: "node20", logLevel: "silent" };

async function bundle({ original, file, source }: Mutant, options: BuildOptions): Promise<string> {
  const { outputFiles = [] } = await build({
    ...BUNDLE,
    ...options,
    entryPoints: { main: packagePath("fixtures", original.files[0] ?? "") },
    plugins: [
      {
        name: "mutate",
        setup: (bundler) =>
          bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
            path === packagePath("fixtures", file) ? { contents: source, loader: "ts" } : undefined,
          ),
      },
    ],
  });
  return outputFiles[0]?.text ?? "";
}

/** An edit in code that the program never imports would make a mutant that is the original. */
async function changesTheProgram(mutant: Mutant): Promise<boolean> {
  const unchanged = { ...mutant, source: readFileSync(packagePath("fixtures", mutant.file), "utf8") };
  const [before, after] = await Promise.all(
    [unchanged, mutant].map((one) => bundle(one, { write: false, packages: "external" })),
  );
  return before !== after;
}

/** The operators take turns, and each gives its mutants in the order of their ids, which are hashes. */
export async function draw(original: Original): Promise<Mutant[]> {
  const all = mutantsOf(original).sort((a, b) => (a.id < b.id ? -1 : 1));
  const queues = [...groupBy(all, ({ operator }) => operator).values()];
  const drawn: Mutant[] = [];
  for (let queue = queues.shift(); queue && drawn.length < original.count; queue = queues.shift()) {
    let next = queue.shift();
    while (next && !(await changesTheProgram(next))) next = queue.shift();
    if (!next) continue;
    drawn.push(next);
    queues.push(queue);
  }
  return drawn;
}

/** Writes the mutant's program and its original's config into `folder`, and gives the config's path. */
export async function writeMutant(mutant: Mutant, folder: string): Promise<string> {
  const file = packagePath("fixtures", mutant.original.config);
  const config = parse(readFileSync(file, "utf8"));
  const program = (mutant.original.files[0] ?? "").replace(/\.ts$/, ".js");
  config.setup.sql = config.setup.sql.map((name: string) => resolve(dirname(file), name));
  for (const { command } of [config.relay, ...(config.consumers ?? [])])
    command[1] = command[1].endsWith(program) ? "main.mjs" : resolve(dirname(file), command[1]);
  mkdirSync(folder, { recursive: true });
  await bundle(mutant, {
    outdir: folder,
    outExtension: { ".js": ".mjs" },
    splitting: true,
    external: ["pg-native"],
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  });
  writeFileSync(join(folder, "crashtest.json"), JSON.stringify(config, null, 2));
  return join(folder, "crashtest.json");
}
