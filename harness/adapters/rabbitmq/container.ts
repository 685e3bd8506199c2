import { containerServer } from "../../providers/container.js";
import type { RabbitServer } from "../../providers/provider.js";
import type { Scope } from "../../providers/scope.js";
import { newCredentials } from "../../providers/source.js";
import { freePort } from "../../system/ports.js";
import {
  ERLANG_FLAGS,
  flushDeclarations,
  probeRabbit,
  RABBIT_DISTRESS,
  rabbitConfig,
  rabbitDefinitions,
  vhostNames,
} from "./settings.js";

const DEFINITIONS = "/etc/rabbitmq/crashtest-definitions.json";

export async function rabbitContainer(scope: Scope, image: string, count: number): Promise<RabbitServer> {
  const credentials = newCredentials();
  const vhosts = vhostNames(count);
  const server = await containerServer(scope, {
    name: "RabbitMQ",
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
  });
  return { ...server, credentials, vhosts };
}
