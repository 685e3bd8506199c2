import type { Recipe } from "./recipe.js";
import type { Cluster, ServiceChoice } from "./server.js";

export const PROVIDERS = ["local", "testcontainers"] as const;

/** Gets and starts servers, each on free loopback ports. Every failure is a `ServiceError` that says what to do. */
export interface Provider {
  name: (typeof PROVIDERS)[number];
  /** Each call gives a cluster of its own. `tenants` is as in `Order`, and is 1 by default. */
  start<Details extends object, Choice extends ServiceChoice>(
    recipe: Recipe<Details, Choice>,
    choice: Choice,
    tenants?: number,
  ): Promise<Cluster<Details>>;
  /** Stops every server that is still running or starting, and removes whatever else the provider made. */
  close(): Promise<void>;
}
