import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);
const manifest: string = require.resolve("outbox-crashtest/package.json");

export const packageVersion: string = require(manifest).version;

/** The absolute path of a file that ships in this package. */
export function packagePath(...parts: string[]): string {
  return join(dirname(manifest), ...parts);
}
