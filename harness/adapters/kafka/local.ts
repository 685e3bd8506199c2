import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Layout, Order, ProcessNode } from "../../providers/recipe.js";
import type { Scope } from "../../providers/scope.js";
import type { NonEmpty } from "../../providers/server.js";
import { cached } from "../../system/cache.js";
import { LOOPBACK } from "../../system/ports.js";
import { spawnTree } from "../../system/process.js";
import { runProgram } from "../../system/programs.js";
import { kafkaPrograms } from "./install.js";
import { type KafkaChoice, type KafkaDetails, type KafkaNode, kafkaNodes } from "./nodes.js";
import { CLUSTER_ID, HEAP_FLAGS, JVM_FLAGS } from "./settings.js";

type Programs = Awaited<ReturnType<typeof kafkaPrograms>>;

async function localNode(scope: Scope, { java, jars, version }: Programs, node: KafkaNode): Promise<ProcessNode> {
  const { id, port, properties, serves } = node;
  const folder = await scope.folder("kafka");
  // Paths are relative to the working directory, so that none needs the escapes of a properties file.
  const lines = Object.entries({ ...properties, "log.dirs": "data" }).map(([name, value]) => `${name}=${value}\n`);
  await writeFile(join(folder.path, "server.properties"), lines);

  const place = { cwd: folder.path, env: { LC_ALL: "C.UTF-8" } };
  const logging = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn";
  const jvm = [java, ...HEAP_FLAGS, ...JVM_FLAGS, logging, `-Djava.io.tmpdir=${folder.path}`, "-cp", join(jars, "*")];

  // Formatting costs a JVM's start, and what it writes holds no port or path.
  const data = join(folder.path, "data");
  const format = async (entry: string): Promise<void> => {
    const tool = ["kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", "server.properties"];
    await runProgram([...jvm, ...tool], { ...place, signal: scope.signal });
    await cp(data, entry, { recursive: true });
  };
  await cp(await cached(`kafka-${version}-formatted-${id}`, format, scope.signal), data, { recursive: true });

  return {
    port,
    launch: (onOutput) => spawnTree({ command: [...jvm, "kafka.Kafka", "server.properties"], ...place, onOutput }),
    probe: async (address) => ((await serves(address)) ? version : undefined),
    remove: folder.remove,
  };
}

export async function localKafka(scope: Scope, order: Order<KafkaChoice>): Promise<Layout<ProcessNode, KafkaDetails>> {
  const programs = await kafkaPrograms(scope, order.version);
  const { nodes, details } = await kafkaNodes(order, { bind: LOOPBACK, controllerHost: LOOPBACK });
  const made = await Promise.all(nodes.map((node) => localNode(scope, programs, node)));
  return { nodes: made as NonEmpty<ProcessNode>, details };
}
