import type { Broker } from "../model/config.js";
import type { StartBroker } from "./broker.js";
import { startKafka } from "./kafka/host.js";
import { startRabbit } from "./rabbitmq/host.js";

export const BROKERS: Record<Broker, StartBroker> = { kafka: startKafka, rabbitmq: startRabbit };
