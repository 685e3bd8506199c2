import type { Progress } from "../../system/programs.js";
import type { Provider } from "../provider.js";
import { localProvider } from "./local.js";

export interface ProviderOptions {
  provider?: Provider["name"] | undefined;
  progress: Progress;
}

export async function chooseProvider(options: ProviderOptions): Promise<Provider> {
  return localProvider(options.progress);
}
