import { borrowServices } from "./borrow.js";
import { ownProvider, type ProviderOptions } from "./own.js";
import type { Provider } from "./provider.js";

export type { ProviderOptions };

/** The standing services if they are up and free. Otherwise Testcontainers if a Docker engine answers, else local. */
export async function chooseProvider(options: ProviderOptions): Promise<Provider> {
  return (await borrowServices(options)) ?? ownProvider(options);
}
