import { portTaker } from "../adapters/toxiproxy/ports.js";
import type { ServiceError } from "../model/errors.js";
import { packageVersion } from "../system/package.js";
import { within } from "../system/wait.js";
import type { ServiceName } from "./images.js";
import { KEEPER_VARIABLE, linkToKeeper, STANDING_VHOSTS } from "./keeper-link.js";
import { ownProvider, type ProviderOptions } from "./own.js";
import type { PostgresServer, Provider, RabbitServer, Server, ServiceChoice, ToxiproxyServer } from "./provider.js";

const isDefault = ({ image, version }: ServiceChoice): boolean => image === undefined && version === undefined;

/** A provider backed by the standing services, if they are up and nobody else has them, or by private ones in turn. */
export async function borrowServices({
  provider,
  choices = [],
  progress,
}: ProviderOptions): Promise<Provider | undefined> {
  const deaths = new Map<number, (error: ServiceError) => void>();
  const privateFolder = process.env[KEEPER_VARIABLE] || undefined;
  const link = await linkToKeeper(privateFolder, (handle, error) => deaths.get(handle)?.(error));
  if (!link) return undefined;
  const asked = link.ask("borrow", packageVersion, provider ?? null);
  // A turn comes when the borrowers ahead have ended, and each of those has its own deadlines.
  const offer = await (privateFolder ? asked : within("an answer", 5000, asked)).catch(() => ({
    refusal: "they do not answer",
  }));
  // The keeper has the default builds only. Toxiproxy reaches a local server of our own, but not such a container.
  const fits = "refusal" in offer || offer.provider === "local" || choices.every(isDefault);
  const answer = fits ? offer : { refusal: "the config needs other images" };
  if ("refusal" in answer) {
    link.close();
    progress(`not using the standing services: ${answer.refusal}`);
    return undefined;
  }
  progress("using the standing services");
  void link.lost.then((error) => {
    for (const announce of deaths.values()) announce(error);
  });

  let lastHandle = 0;
  const take = async <T>(service: ServiceName): Promise<T> => {
    const handle = ++lastHandle;
    const died = new Promise<never>((_, reject) => deaths.set(handle, reject));
    died.catch(() => {});
    const fields = await link.ask("take", service, handle);
    const crash = (): Promise<void> => link.ask("act", "crash", handle);
    const revive = (): Promise<void> => link.ask("act", "revive", handle);
    const stop = async (): Promise<void> => {
      // If the keeper is gone, so is the server.
      if (deaths.delete(handle)) await link.ask("act", "stop", handle).catch(() => {});
    };
    return { ...fields, died, crash, revive, stop } as T;
  };

  let own: Promise<Provider> | undefined;
  const ownServers = (): Promise<Provider> => {
    own ??= ownProvider({ provider: "local", progress });
    return own;
  };

  return {
    name: answer.provider,
    postgres: async (choice) =>
      isDefault(choice) ? take<PostgresServer>("postgres") : (await ownServers()).postgres(choice),
    kafka: async (choice) => (isDefault(choice) ? take<Server>("kafka") : (await ownServers()).kafka(choice)),
    async rabbitmq(choice, vhosts) {
      if (!isDefault(choice) || vhosts > STANDING_VHOSTS) return (await ownServers()).rabbitmq(choice, vhosts);
      const server = await take<RabbitServer>("rabbitmq");
      return { ...server, vhosts: server.vhosts.slice(0, Math.max(vhosts, 1)) };
    },
    async toxiproxy() {
      const server = await take<ToxiproxyServer>("toxiproxy");
      return { ...server, takePort: portTaker(server.publishedPorts) };
    },
    async close() {
      deaths.clear();
      await link.ask("giveBack").catch(() => {});
      link.close();
      await (await own)?.close();
    },
  };
}
