import { KAFKA_VERSION } from "../adapters/kafka/settings.js";
import { TOXIPROXY_VERSION } from "../adapters/toxiproxy/settings.js";
import type { ServiceChoice } from "./provider.js";

/** Each service's official image, and its default tag. */
const IMAGES = {
  postgres: ["postgres", "17"],
  kafka: ["apache/kafka", KAFKA_VERSION],
  rabbitmq: ["rabbitmq", "4.1"],
  toxiproxy: ["ghcr.io/shopify/toxiproxy", TOXIPROXY_VERSION],
} as const;

export type ServiceName = keyof typeof IMAGES;

export const SERVICES = Object.keys(IMAGES) as ServiceName[];

export function imageOf(service: ServiceName, { image, version }: ServiceChoice = {}): string {
  const [repository, tag] = IMAGES[service];
  return image ?? `${repository}:${version ?? tag}`;
}
