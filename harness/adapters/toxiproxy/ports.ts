import { ServiceError } from "../../model/errors.js";
import type { ProxyPort } from "../../providers/provider.js";
import { freePort, LOOPBACK, releasePort } from "../../system/ports.js";

/** A proxy lets go of its port during an outage. One that the kernel had picked could go to another proxy meanwhile. */
async function localPort(): Promise<ProxyPort> {
  const port = await freePort();
  return { listen: `${LOOPBACK}:${port}`, address: { host: LOOPBACK, port }, release: () => releasePort(port) };
}

/** A Toxiproxy in a container is reached only on ports published at its start. */
export function portTaker(published?: number[]): () => Promise<ProxyPort> {
  if (!published) return localPort;
  const free = [...published];
  return async () => {
    const port = free.shift();
    if (!port) throw new ServiceError(`all ${published.length} ports of Toxiproxy are in use: run fewer workers`);
    return { listen: `0.0.0.0:${port}`, address: { host: LOOPBACK, port }, release: () => free.push(port) };
  };
}
