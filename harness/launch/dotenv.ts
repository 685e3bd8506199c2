import { readdir, stat } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { parseEnv } from "node:util";
import type { Subject } from "../model/config.js";
import { fill } from "../model/placeholders.js";
import { packagePath } from "../system/package.js";
import { readTextFile } from "../system/text-file.js";
import type { Launch } from "./launch.js";

const DOTENV = /^\.env(\..+)?$|\.env$/;
const NEVER_LOADED = /\.(example|sample|template|dist)\b|^(example|sample)\./;
const SERVER_NAME = /(HOST(NAME|ADDR)?|(^|_)(SERVER|BROKER|ADDR|ADDRESS|ADDRESSE))S?$|^PGSERVICE$/i;
const SERVER_VALUE =
  /^(?!(file|sqlite\d?):)[\w+:.-]+:\/\/.|^[\w.-]*[a-z.][\w.-]*:\d{2,5}(,|$)|\b(host|server)=|@tcp\(/i;

/** The variables of a dotenv file that name a server. */
export function serversIn(text: string): string[] {
  return Object.entries(parseEnv(text) as Record<string, string>)
    .filter(([name, value]) => value && (SERVER_NAME.test(name) || SERVER_VALUE.test(value)))
    .map(([name]) => name);
}

/** Some loaders search upward. The harness's own relays do not, wherever it is installed. */
function upward(folder: string): string[] {
  return folder === dirname(folder) || folder === packagePath() ? [folder] : [folder, ...upward(dirname(folder))];
}

/** The dotenv files in and above the working directory, and beside or among the files that the command names. */
async function filesInReach(folder: string, { command = [], image }: Launch["spec"]): Promise<string[]> {
  const words = command.flatMap((part) => [part, ...part.split(/[\s=;'"]+/)]);
  const paths = words
    .filter((word) => !/\$\{(?!config\.dir\})/.test(word))
    .map((word) => resolve(folder, fill(word, { "config.dir": folder })));
  const folders = [folder];
  for (const path of paths) {
    const found = await stat(path).catch(() => undefined);
    if (found) folders.push(found.isDirectory() ? path : dirname(path));
  }
  // A container is given only the config's folder.
  const reach = image ? folders.filter((one) => !relative(folder, one).startsWith("..")) : folders.flatMap(upward);
  const lists = [...new Set(reach)].map(async (one) =>
    (await readdir(one).catch(() => []))
      .filter((name) => DOTENV.test(name) && !NEVER_LOADED.test(name))
      .map((name) => join(one, name)),
  );
  return (await Promise.all(lists)).flat();
}

/** The dotenv files that could lead a process to a server and that the config has not acknowledged. */
export async function riskyDotenvs(
  { folder, config }: Subject,
  spec: Launch["spec"],
): Promise<{ file: string; variables: string[] }[]> {
  const acknowledged = config.network.acknowledge.map((file) => resolve(folder, file));
  const risky = [];
  for (const path of await filesInReach(folder, spec)) {
    // A Python environment is often a folder called .env.
    if (acknowledged.includes(path) || !(await stat(path).catch(() => undefined))?.isFile()) continue;
    const text = await readTextFile(path).catch((error) => {
      // What this user cannot read, the process cannot either.
      if (error.cause?.code === "EACCES") return "";
      throw error;
    });
    const variables = serversIn(text);
    if (variables.length > 0) risky.push({ file: relative(folder, path), variables });
  }
  return risky;
}
