import { get } from "node:http";
import { text } from "node:stream/consumers";
import type { Address } from "../../providers/server.js";

export interface ToxiproxyDetails {
  /** The only ports that its proxies can be reached on, if it is in a container. */
  publishedPorts?: number[];
}

export const TOXIPROXY_VERSION = "2.11.0";

/** Toxiproxy warns of every broken connection, and breaking them is what it is here for. */
export const TOXIPROXY_ENV = { LOG_LEVEL: "error" };

/** When its API cannot listen, Toxiproxy says so and lives on. */
export const TOXIPROXY_DISTRESS = /^.*Server finished with error.*/m;

export function probeToxiproxy(address: Address): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const request = get({ ...address, path: "/version", agent: false, timeout: 5000 }, (reply) => {
      // Older versions answer in plain text, newer ones in JSON.
      const version = (body: string): string => /\d+\.\d+\.\d+/.exec(body)?.[0] ?? "unknown";
      text(reply).then((body) => resolve(reply.statusCode === 200 ? version(body) : undefined), reject);
    });
    request.on("error", reject).on("timeout", () => request.destroy());
  });
}
