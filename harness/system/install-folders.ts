import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";

/** The `bin` folders of the versions under `parent` whose name matches, newest first. */
export function versionsIn(parent: string, name: RegExp): string[] {
  return (existsSync(parent) ? readdirSync(parent) : [])
    .filter((entry) => name.test(entry))
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
    .map((entry) => join(parent, entry, "bin"));
}

/** The `bin` folders of these Homebrew formulae. Homebrew keeps a keg-only one, such as openjdk, off PATH. */
export function kegFolders(formula: RegExp): string[] {
  const { HOMEBREW_PREFIX } = process.env;
  const prefixes = HOMEBREW_PREFIX ? [HOMEBREW_PREFIX] : ["/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"];
  return prefixes.flatMap((prefix) => versionsIn(join(prefix, "opt"), formula));
}
