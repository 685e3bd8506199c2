import { readdir, stat } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import type { Config, Decode, SinkConfig } from "../model/config.js";
import { messageOf } from "../model/errors.js";
import { defaultExportOf } from "./module.js";
import { nearest, type Path, type Problem } from "./problems.js";
import { sqlFilesOf } from "./sql-files.js";

/** Why `name` is not a file, if it is not. */
async function whyNoFile(folder: string, name: string): Promise<string | undefined> {
  const file = resolve(folder, name);
  const found = await stat(file).catch(() => undefined);
  if (found) return found.isDirectory() ? `${file} is a folder, not a file.` : undefined;
  if (name.includes("\\")) return `there is no file ${file}. Write paths with forward slashes.`;
  const neighbours = await readdir(dirname(file)).catch(() => []);
  const near = neighbours.length > 0 ? nearest(basename(file), neighbours) : undefined;
  const advice = near?.isSlip ? `Did you mean "${near.choice}"?` : "Paths are relative to the config's folder.";
  return `there is no file ${file}. ${advice}`;
}

async function loadDecode(folder: string, name: string): Promise<Decode> {
  const missing = await whyNoFile(folder, name);
  if (missing) throw new Error(missing);
  const hook = await defaultExportOf(resolve(folder, name));
  if (typeof hook !== "function") throw new Error(`the default export of ${name} must be a function.`);
  return hook as Decode;
}

/** Checks what a config says about files, lists each SQL file by itself, and replaces each `decode` path by its function. */
export async function loadFiles(config: Partial<Config>, folder: string): Promise<Problem[]> {
  const problems: Problem[] = [];
  const sqlFiles: string[] = [];
  for (const [at, entry] of (config.setup?.sql ?? []).entries()) {
    try {
      if (/;\s*$|\n/.test(entry)) throw new Error("takes the names of SQL files, not SQL. Put this in a file.");
      const files = await sqlFilesOf(folder, entry);
      const missing = await whyNoFile(folder, files[0] ?? entry);
      if (missing) throw new Error(missing);
      sqlFiles.push(...files);
    } catch (error) {
      problems.push({ path: ["setup", "sql", at], message: messageOf(error) });
    }
  }
  if (config.setup) config.setup.sql = sqlFiles;
  const commands: [Path, string[] | undefined][] = [
    [["setup", "build"], config.setup?.build],
    [["setup", "command"], config.setup?.command],
    [["stage", "command"], config.stage?.command],
    [["relay", "command"], config.relay?.image ? undefined : config.relay?.command],
    ...(config.consumers ?? []).map(({ command }, at): [Path, string[]] => [["consumers", at, "command"], command]),
    ...(config.sidecars ?? []).map(({ command, image }, at): [Path, string[] | undefined] => [
      ["sidecars", at, "command"],
      image ? undefined : command,
    ]),
  ];
  for (const [path, [program = ""] = []] of commands) {
    // `[node relay.js]` is a list of one item. A path may have a space in it too, but then the file is there.
    if (/^[^\s$]+\s/.test(program) && (await whyNoFile(folder, program))) {
      const message = `there is no program "${program}". Put a comma between the program and each argument.`;
      problems.push({ path, message });
    }
  }
  const readers = (config.sinks ?? []).map((sink, at): [Path, Pick<SinkConfig, "decode">] => [["sinks", at], sink]);
  for (const [path, sink] of [...readers, [["deadLetters"], config.deadLetters ?? {}] as const]) {
    try {
      if (typeof sink.decode === "string") sink.decode = await loadDecode(folder, sink.decode);
    } catch (error) {
      problems.push({ path: [...path, "decode"], message: messageOf(error) });
    }
  }
  return problems;
}
