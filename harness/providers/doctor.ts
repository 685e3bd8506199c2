import { kafkaSource } from "../adapters/kafka/install.js";
import { postgresSource } from "../adapters/postgres/install.js";
import { rabbitSource } from "../adapters/rabbitmq/install.js";
import { toxiproxySource } from "../adapters/toxiproxy/local.js";
import { dockerEngine } from "../system/docker.js";
import { imageOf, SERVICES, type ServiceName } from "./images.js";
import { decideProvider } from "./own.js";
import type { Provider } from "./provider.js";
import type { Source } from "./source.js";

export interface Diagnosis {
  provider: Provider["name"];
  why: string;
  services: ({ name: string } & Source)[];
}

const LOCAL_SOURCES = {
  postgres: postgresSource,
  kafka: kafkaSource,
  rabbitmq: rabbitSource,
  toxiproxy: toxiproxySource,
};

async function imageSource(service: ServiceName): Promise<Source> {
  const { ImageName } = await import("testcontainers");
  const image = imageOf(service);
  const present = await (await dockerEngine()).image.exists(ImageName.fromString(image));
  return { state: present ? "cached" : "will-fetch", detail: `the image ${image}` };
}

/** Which provider would be used, and where each service would come from. Starts no server and downloads nothing. */
export async function diagnose(asked?: Provider["name"]): Promise<Diagnosis> {
  const decision = await decideProvider(asked);
  const services = SERVICES.map(async (name) => ({
    name,
    ...(await (decision.provider === "local" ? LOCAL_SOURCES[name]() : imageSource(name))),
  }));
  return { ...decision, services: await Promise.all(services) };
}
