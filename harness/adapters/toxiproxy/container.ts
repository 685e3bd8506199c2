import type { ContainerNode, Layout } from "../../providers/recipe.js";
import { uniqueName } from "../../system/docker.js";
import { freePort } from "../../system/ports.js";
import { probeToxiproxy, TOXIPROXY_DISTRESS, TOXIPROXY_ENV, type ToxiproxyDetails } from "./settings.js";

const PROXY_PORTS = 120;

export async function toxiproxyContainers(image: string): Promise<Layout<ContainerNode, ToxiproxyDetails>> {
  const publishedPorts = await Promise.all(Array.from({ length: PROXY_PORTS }, freePort));
  const node: ContainerNode = {
    host: uniqueName("toxiproxy"),
    distress: TOXIPROXY_DISTRESS,
    image,
    port: await freePort(),
    innerPort: 8474,
    morePorts: publishedPorts,
    env: TOXIPROXY_ENV,
    probe: probeToxiproxy,
  };
  return { nodes: [node], details: { publishedPorts } };
}
