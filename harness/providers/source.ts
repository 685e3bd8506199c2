import { randomBytes } from "node:crypto";
import { isCached } from "../system/cache.js";
import type { Credentials } from "./server.js";

/** Where the local provider would get a service from. For a missing one, `detail` says what to install. */
export interface Source {
  state: "installed" | "cached" | "will-fetch" | "missing";
  detail: string;
}

/** The source of a service that is not installed, given whether the client that fetches it is. */
export function fetchedSource(entry: string, what: string, canFetch: boolean, advice: string): Source {
  if (isCached(entry)) return { state: "cached", detail: what };
  return canFetch ? { state: "will-fetch", detail: what } : { state: "missing", detail: advice };
}

/** Whether a version such as 15.8 is the one asked for, as `15` or `15.8`. */
export function satisfies(version: string, wanted: string | undefined): boolean {
  return wanted === undefined || `${/^[\d.]*/.exec(version)?.[0]}.`.startsWith(`${wanted}.`);
}

export function newCredentials(): Credentials {
  return { user: "crashtest", password: randomBytes(16).toString("hex") };
}
