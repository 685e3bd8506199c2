import type { BrokerProduct, SchemaKit } from "../product.js";
import { rabbitmqAdvice } from "./advice.js";

export const rabbitmq = {
  title: "RabbitMQ",
  role: "broker",
  advice: rabbitmqAdvice,
  placeholders: ["url", "host", "port", "user", "password", "vhost"],
  sinkSchema: ({ z, name }: SchemaKit) =>
    z.strictObject({
      exchange: z
        .union([name, z.array(name).min(1)])
        .optional()
        .describe("The harness binds a queue of its own to each."),
      type: z.enum(["topic", "direct", "fanout"]).default("topic"),
      bindingKey: z.string().default("#"),
      queue: name.optional().describe("The queue to read. Without `exchange`, the relay publishes straight to it."),
      declaredBy: z.enum(["harness", "relay"]).default("harness"),
    }),
  sinkProblems: ({ exchange, queue }) =>
    exchange || queue ? [] : [{ path: [], message: "needs an exchange or a queue." }],
  destinationKey: "exchange",
  terms: { key: "AMQP routing key", messageId: "AMQP's messageId" },
  clients: /amqp|rabbit|\bpika\b|kombu/i,
  draftEnv: {
    plain: { AMQP_URL: "${rabbitmq.url}" },
    spring: { SPRING_RABBITMQ_ADDRESSES: "${rabbitmq.url}" },
  },
} satisfies BrokerProduct<{ exchange?: string | string[]; queue?: string }>;
