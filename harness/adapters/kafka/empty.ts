import type { Address } from "../../providers/server.js";
import { waitFor } from "../../system/wait.js";

/** Deletes every topic and consumer group of a broker. Throws if it cannot, as when a group still has members. */
export async function emptyKafka({ host, port }: Address): Promise<void> {
  const { default: kafkajs } = await import("kafkajs");
  const options = { brokers: [`${host}:${port}`], logLevel: kafkajs.logLevel.NOTHING, retry: { retries: 0 } };
  const admin = new kafkajs.Kafka(options).admin();
  const topics = async (): Promise<string[]> => (await admin.listTopics()).filter((name) => !name.startsWith("__"));
  try {
    await admin.connect();
    const { groups } = await admin.listGroups();
    if (groups.length > 0) await admin.deleteGroups(groups.map(({ groupId }) => groupId));
    const left = await topics();
    if (left.length > 0) await admin.deleteTopics({ topics: left });
    await waitFor("the topics to be deleted", 10_000, async () => (await topics()).length === 0);
  } finally {
    await admin.disconnect();
  }
}
