import type { Admin } from "kafkajs";
import type { Address } from "../../providers/server.js";
import { waitFor } from "../../system/wait.js";

/** An idle kafkajs connection spins a timer, so none is kept. */
export async function administer({ host, port }: Address, work: (admin: Admin) => Promise<void>): Promise<void> {
  const { Kafka, logLevel } = (await import("kafkajs")).default;
  const admin = new Kafka({
    brokers: [`${host}:${port}`],
    logLevel: logLevel.NOTHING,
    connectionTimeout: 10_000,
  }).admin();
  try {
    await admin.connect();
    await work(admin);
  } finally {
    await admin.disconnect();
  }
}

/** Deletes every topic but the broker's own. */
export function removeTopics(address: Address): Promise<void> {
  return administer(address, async (admin) => {
    const topics = async (): Promise<string[]> => (await admin.listTopics()).filter((name) => !name.startsWith("__"));
    const left = await topics();
    if (left.length > 0) await admin.deleteTopics({ topics: left });
    await waitFor("the topics to be deleted", 10_000, async () => (await topics()).length === 0);
  });
}

/** Deletes every topic and consumer group of a broker. Throws if it cannot, as when a group still has members. */
export async function emptyKafka(address: Address): Promise<void> {
  await administer(address, async (admin) => {
    const { groups } = await admin.listGroups();
    if (groups.length > 0) await admin.deleteGroups(groups.map(({ groupId }) => groupId));
  });
  await removeTopics(address);
}
