import { messageOf, ServiceError, UsageError } from "../model/errors.js";
import { dockerEngine } from "../system/docker.js";
import type { Progress } from "../system/programs.js";
import { localProvider } from "./local.js";
import { PROVIDERS, type Provider } from "./provider.js";
import type { ServiceChoice } from "./server.js";

export interface ProviderOptions {
  provider?: Provider["name"] | undefined;
  /** The builds of the services that will be asked for. */
  choices?: ServiceChoice[];
  progress: Progress;
}

const PROVIDER_VARIABLE = "OUTBOX_CRASHTEST_PROVIDER";

/** The provider that an option names, or else the environment. */
export function askedProvider(option: Provider["name"] | undefined): Provider["name"] | undefined {
  const name = option ?? process.env[PROVIDER_VARIABLE]?.trim();
  const known = PROVIDERS.find((provider) => provider === name);
  if (known || !name) return known;
  throw new UsageError(`${PROVIDER_VARIABLE} must be ${PROVIDERS.join(" or ")}, not ${JSON.stringify(name)}`);
}

/** Which provider to use and why. Throws if the one asked for cannot work. */
export async function decideProvider(option?: Provider["name"]): Promise<{ provider: Provider["name"]; why: string }> {
  const asked = askedProvider(option);
  if (asked === "local") return { provider: asked, why: "it was asked for" };
  try {
    const { serverVersion } = (await dockerEngine()).info.containerRuntime;
    return { provider: "testcontainers", why: `Docker ${serverVersion} answers` };
  } catch (error) {
    if (!asked) return { provider: "local", why: messageOf(error) };
    throw new ServiceError(`${messageOf(error)}: start one on this machine, or use the local provider`);
  }
}

/** A provider that starts servers for this process alone. */
export async function ownProvider({ provider, progress }: ProviderOptions): Promise<Provider> {
  if ((await decideProvider(provider)).provider === "local") return localProvider(progress);
  const { testcontainersProvider } = await import("./testcontainers.js");
  return testcontainersProvider(progress);
}
