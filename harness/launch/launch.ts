import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { ProcessConfig } from "../model/config.js";
import { fill, fillAll, type Values } from "../model/placeholders.js";
import { type ProcessTree, spawnTree } from "../system/process.js";
import type { Enclosure } from "./enclosure.js";

/** All that a process inherits. Anything else, such as a developer's DATABASE_URL, could lead it to a real database. */
const INHERITED = ["PATH", "HOME", "LANG", "TMPDIR", "JAVA_HOME"];

export interface Launch {
  spec: Pick<ProcessConfig, "command" | "env"> & Partial<ProcessConfig>;
  folder: string;
  values: Values;
  /** Overrides the config's. */
  env?: Record<string, string> | undefined;
  /** Where it is confined, if it is. */
  enclosure?: Enclosure | undefined;
  stdin?: boolean;
  onOutput?: (text: string) => void;
}

/** Starts one of the user's processes, after writing its generated files. */
export async function launch(what: Launch): Promise<ProcessTree> {
  const { spec, folder, values, env: extra, enclosure, stdin, onOutput } = what;
  const own = values["instance.dir"] ?? folder;
  for (const [name, template] of Object.entries(spec.files ?? {})) {
    await mkdir(dirname(join(own, name)), { recursive: true });
    await writeFile(join(own, name), fill(template, values));
  }
  const command = spec.command?.map((part) => fill(part, values));
  const env = fillAll({ ...spec.env, ...extra }, values);
  if (spec.image !== undefined) {
    const { startContainer } = await import("./container.js");
    return startContainer({
      image: spec.image,
      command,
      env,
      writable: values["instance.dir"],
      mounts: [...new Set([folder, own, values["tls.ca"] ?? folder])],
      onOutput: onOutput ?? (() => {}),
    });
  }
  const inherited = INHERITED.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]]));
  const options = {
    command: command ?? [],
    cwd: folder,
    env: { ...Object.fromEntries(inherited), ...env },
    stdin,
    onOutput,
  };
  return enclosure ? enclosure.spawn(options) : spawnTree(options);
}
