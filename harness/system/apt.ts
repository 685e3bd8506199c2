import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { cached } from "./cache.js";
import { fetching, findProgram, type Progress } from "./programs.js";

export function hasApt(): boolean {
  return Boolean(findProgram("apt-get") && findProgram("dpkg-deb"));
}

/** The name of the cache entry. Unpacked programs fit only the release that they were built for. */
export function aptEntry(name: string): string {
  const release = existsSync("/etc/os-release") ? readFileSync("/etc/os-release") : "";
  return `${name}-${process.arch}-${createHash("sha256").update(release).digest("hex").slice(0, 8)}`;
}

/** Package lists of our own need no root, are never stale, and leave the system's as they are, hooks included. */
function privateSettings(scratch: string): string {
  return `
    Dir::State::Lists "${scratch}/lists"; Dir::Cache "${scratch}"; Dir::Log "${scratch}";
    Debug::NoLocking "true"; APT::Sandbox::User "root"; Acquire::Languages "none";
    #clear APT::Update::Pre-Invoke;
    #clear APT::Update::Post-Invoke;
    #clear APT::Update::Post-Invoke-Success;
  `;
}

/** A cached folder in which a package is unpacked, with those it needs that are neither installed nor `unwanted`. */
export function aptUnpacked(
  name: string,
  unwanted: RegExp,
  context: { progress: Progress; signal: AbortSignal },
): Promise<string> {
  const fill = (folder: string): Promise<void> =>
    fetching(`${name} with apt`, context, async (run, scratch) => {
      await mkdir(join(scratch, "lists/partial"), { recursive: true });
      await writeFile(join(scratch, "apt.conf"), privateSettings(scratch));
      const apt = (...args: string[]): Promise<string> =>
        run(["apt-get", "-q", "-c", join(scratch, "apt.conf"), ...args], { LC_ALL: "C" });
      // One broken third-party source fails the update. That matters only if the package cannot be found after it.
      const updateError: unknown = await apt("update").then(
        () => undefined,
        (error) => error,
      );
      const plan = await apt("install", "--simulate", "--reinstall", "--no-install-recommends", name).catch((error) => {
        throw updateError ?? error;
      });
      const needed = [...plan.matchAll(/^Inst (\S+)/gm)].map(([, found]) => found ?? "");
      await apt("download", ...needed.filter((found) => !unwanted.test(found)));
      for (const file of readdirSync(scratch)) if (file.endsWith(".deb")) await run(["dpkg-deb", "-x", file, folder]);
    });
  return cached(aptEntry(name), fill, context.signal);
}

/** The LD_LIBRARY_PATH under which programs unpacked in `root` find the libraries unpacked with them. */
export function libraryPath(root: string): string {
  return ["lib", "usr/lib"]
    .map((folder) => join(root, folder))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => [
      folder,
      ...readdirSync(folder).flatMap((name) => (/-linux-/.test(name) ? join(folder, name) : [])),
    ])
    .join(delimiter);
}
