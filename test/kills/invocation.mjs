// What an invocation does with its services, and no more.
import { chooseProvider } from "../../dist/harness/services/providers/choose.js";

const provider = await chooseProvider({ provider: "local", progress: console.log });
try {
  const servers = [provider.postgres({}), provider.kafka({}), provider.rabbitmq({}, 12), provider.toxiproxy()];
  const [postgres] = await Promise.all(servers);
  await postgres.crash();
  await postgres.revive();
} finally {
  await provider.close();
}
