import { randomBytes } from "node:crypto";
import type { ContainerNode, Layout, Order } from "../../providers/recipe.js";
import type { NonEmpty } from "../../providers/server.js";
import { newCredentials } from "../../providers/source.js";
import { runInContainer, uniqueName } from "../../system/docker.js";
import { freePort } from "../../system/ports.js";
import {
  distressOf,
  ERLANG_FLAGS,
  flushDeclarations,
  probeRabbit,
  type RabbitChoice,
  type RabbitDetails,
  rabbitConfig,
  rabbitDefinitions,
  vhostNames,
} from "./settings.js";

const DEFINITIONS = "/etc/rabbitmq/crashtest-definitions.json";

export async function rabbitContainers(
  image: string,
  { tenants, nodes: count = 1 }: Order<RabbitChoice>,
): Promise<Layout<ContainerNode, RabbitDetails>> {
  const credentials = newCredentials();
  const vhosts = vhostNames(tenants);
  const clustered = count > 1;
  const hosts = Array.from({ length: count }, () => uniqueName("rabbitmq"));
  const nameOf = (host: string): string => `crashtest@${clustered ? host : "localhost"}`;
  const names = hosts.map(nameOf);
  const cookie = clustered && { RABBITMQ_ERLANG_COOKIE: randomBytes(16).toString("hex") };
  const nodes = hosts.map(
    async (host): Promise<ContainerNode> => ({
      host,
      distress: distressOf(names),
      image,
      port: await freePort(),
      innerPort: 5672,
      env: { RABBITMQ_NODENAME: nameOf(host), RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: ERLANG_FLAGS, ...cookie },
      files: {
        "/etc/rabbitmq/conf.d/90-crashtest.conf": rabbitConfig(
          "5672",
          DEFINITIONS,
          names,
          clustered ? "0.0.0.0" : undefined,
        ),
        "/etc/rabbitmq/enabled_plugins": "[].\n",
        [DEFINITIONS]: rabbitDefinitions(credentials, vhosts),
      },
      beforeCrash: (address) => flushDeclarations(address, credentials),
      probe: (address) => probeRabbit(address, credentials, vhosts),
      control: (...words) => runInContainer(host, ["rabbitmqctl", ...words]),
    }),
  );
  return { nodes: (await Promise.all(nodes)) as NonEmpty<ContainerNode>, details: { credentials, vhosts, names } };
}
