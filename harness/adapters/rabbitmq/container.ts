import type { ContainerNode, Layout, Order } from "../../providers/recipe.js";
import { newCredentials } from "../../providers/source.js";
import { uniqueName } from "../../system/docker.js";
import { freePort } from "../../system/ports.js";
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

const DEFINITIONS = "/etc/rabbitmq/crashtest-definitions.json";

export async function rabbitContainers(
  image: string,
  { tenants }: Order,
): Promise<Layout<ContainerNode, RabbitDetails>> {
  const credentials = newCredentials();
  const vhosts = vhostNames(tenants);
  const node: ContainerNode = {
    host: uniqueName("rabbitmq"),
    distress: RABBIT_DISTRESS,
    image,
    port: await freePort(),
    innerPort: 5672,
    env: { RABBITMQ_NODENAME: "crashtest@localhost", RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: ERLANG_FLAGS },
    files: {
      "/etc/rabbitmq/conf.d/90-crashtest.conf": rabbitConfig("5672", DEFINITIONS),
      "/etc/rabbitmq/enabled_plugins": "[].\n",
      [DEFINITIONS]: rabbitDefinitions(credentials, vhosts),
    },
    beforeCrash: (address) => flushDeclarations(address, credentials),
    probe: (address) => probeRabbit(address, credentials, vhosts),
  };
  return { nodes: [node], details: { credentials, vhosts } };
}
