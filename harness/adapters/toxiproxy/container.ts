import { containerServer } from "../../providers/container.js";
import type { ToxiproxyServer } from "../../providers/provider.js";
import type { Scope } from "../../providers/scope.js";
import { freePort } from "../../system/ports.js";
import { portTaker } from "./ports.js";
import { probeToxiproxy, TOXIPROXY_DISTRESS, TOXIPROXY_ENV } from "./settings.js";

const PROXY_PORTS = 120;

export async function toxiproxyContainer(scope: Scope, image: string): Promise<ToxiproxyServer> {
  const publishedPorts = await Promise.all(Array.from({ length: PROXY_PORTS }, freePort));
  const server = await containerServer(scope, {
    name: "Toxiproxy",
    distress: TOXIPROXY_DISTRESS,
    image,
    port: await freePort(),
    innerPort: 8474,
    morePorts: publishedPorts,
    env: TOXIPROXY_ENV,
    probe: probeToxiproxy,
  });
  return { ...server, publishedPorts, takePort: portTaker(publishedPorts) };
}
