import { Gate } from "../gate/gate.js";
import { isDown, type ServiceFault } from "./fault.js";

/** Kills a server. Its ports refuse connections until it is back. */
export const crash: ServiceFault<"crash"> = async (scene, { service }) => {
  const server = scene.serverOf(service);
  if (isDown(scene, service)) return undefined;
  const outage = await Gate.outageEverywhere(scene.traffic, service);
  await server.crash();
  return { heal: () => server.revive().then(() => outage.end()) };
};
