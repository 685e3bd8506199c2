import { ServiceError } from "../../model/errors.js";
import { LOOPBACK } from "../../system/ports.js";
import type { ProxyPort } from "../provider.js";

const ANY_PORT: ProxyPort = {
  listen: `${LOOPBACK}:0`,
  address: (listening) => ({ host: LOOPBACK, port: Number(listening.split(":").at(-1)) }),
  release() {},
};

/** A Toxiproxy in a container is reached only on ports published at its start. A local one picks its own. */
export function portTaker(published?: number[]): () => ProxyPort {
  if (!published) return () => ANY_PORT;
  const free = [...published];
  return () => {
    const port = free.shift();
    if (!port) throw new ServiceError(`all ${published.length} ports of Toxiproxy are in use: run fewer workers`);
    let released = false;
    return {
      listen: `0.0.0.0:${port}`,
      address: () => ({ host: LOOPBACK, port }),
      release() {
        if (!released) free.push(port);
        released = true;
      },
    };
  };
}
