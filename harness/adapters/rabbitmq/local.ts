import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Layout, Order, ProcessNode } from "../../providers/recipe.js";
import type { Scope } from "../../providers/scope.js";
import { newCredentials } from "../../providers/source.js";
import { freePort, LOOPBACK } from "../../system/ports.js";
import { spawnTree } from "../../system/process.js";
import { rabbitPrograms } from "./install.js";
import {
  ERLANG_FLAGS,
  flushDeclarations,
  probeRabbit,
  RABBIT_DISTRESS,
  type RabbitDetails,
  rabbitConfig,
  rabbitDefinitions,
  vhostNames,
} from "./settings.js";

export async function localRabbit(
  scope: Scope,
  { tenants, version }: Order,
): Promise<Layout<ProcessNode, RabbitDetails>> {
  const folder = await scope.folder("rabbitmq");
  const programs = await rabbitPrograms(scope, folder.path, version);
  const credentials = newCredentials();
  const vhosts = vhostNames(tenants);
  const port = await freePort();

  const write = async (name: string, text: string): Promise<string> => {
    await writeFile(join(folder.path, name), text);
    return join(folder.path, name);
  };
  const definitions = await write("definitions.json", rabbitDefinitions(credentials, vhosts));
  // Every file is named, so that nothing is read from a system-wide installation's /etc/rabbitmq.
  const env = {
    ...programs.env,
    HOME: folder.path,
    TMPDIR: folder.path,
    LC_ALL: "C.UTF-8",
    ERL_EPMD_ADDRESS: LOOPBACK,
    ERL_EPMD_PORT: String(await freePort()),
    ERL_CRASH_DUMP_SECONDS: "0",
    // This reaches the short-lived node that RabbitMQ starts to look for a port mapper too.
    ERL_FLAGS: "-kernel inet_dist_use_interface {127,0,0,1}",
    // The start script then becomes the broker, where it would wait for it and hide how it ended.
    RUNNING_UNDER_SYSTEMD: "true",
    RABBITMQ_NODENAME: `crashtest-${port}@localhost`,
    RABBITMQ_DIST_PORT: String(await freePort()),
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: ERLANG_FLAGS,
    RABBITMQ_CONFIG_FILE: await write("rabbitmq.conf", rabbitConfig(`${LOOPBACK}:${port}`, definitions)),
    RABBITMQ_ADVANCED_CONFIG_FILE: await write("advanced.config", "[].\n"),
    RABBITMQ_ENABLED_PLUGINS_FILE: await write("enabled_plugins", "[].\n"),
    RABBITMQ_CONF_ENV_FILE: join(folder.path, "absent"),
    RABBITMQ_MNESIA_BASE: join(folder.path, "data"),
    RABBITMQ_LOG_BASE: join(folder.path, "log"),
  };

  // A port mapper of our own, in the broker's tree, keeps Erlang from leaving one behind as a daemon.
  const command = ["/bin/sh", "-c", '"$0" & exec "$1"', programs.epmd, programs.server];
  const node: ProcessNode = {
    distress: RABBIT_DISTRESS,
    port,
    launch: (onOutput) => spawnTree({ command, cwd: folder.path, env, onOutput }),
    beforeCrash: (address) => flushDeclarations(address, credentials),
    probe: (address) => probeRabbit(address, credentials, vhosts),
    remove: folder.remove,
  };
  return { nodes: [node], details: { credentials, vhosts } };
}
