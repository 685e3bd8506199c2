// A Unix socket is a file, so a network namespace does not keep a process from it. A mount over it does.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { resolve } from "node:path";

/** The system's own sockets, for user names, logs and the desktop, hold nobody's data. */
const OF_THE_SYSTEM = /^\/run\/(systemd|dbus|nscd|udev)\/|^\/var\/lib\/sss\/|^\/tmp\/\.(X11|ICE)-unix\//;

function socketAt(path: string): string | undefined {
  try {
    return statSync(path).isSocket() ? realpathSync(path) : undefined;
  } catch {
    return undefined;
  }
}

/** The paths at which this machine's servers listen, but for those in `allowed`. */
export function listeningSockets(allowed: string[]): string[] {
  const rows = readFileSync("/proc/net/unix", "utf8").matchAll(/^\S+ \S+ \S+ 00010000 \S+ \S+ +\d+ (\/.*)$/gm);
  const paths = new Set([...rows].flatMap(([, path = ""]) => socketAt(path) ?? []));
  for (const path of allowed) paths.delete(socketAt(path) ?? path);
  return [...paths].filter((path) => !OF_THE_SYSTEM.test(path));
}

const inFstab = (path: string): string =>
  path.replace(/[ \t\n\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`);

/** In a mount namespace, covers each of `paths` with a socket that hangs up. It writes to the working directory. */
export async function coverSockets(paths: string[], onAttempt: (path: string) => void): Promise<void> {
  if (paths.length === 0) return;
  for (const [index, path] of paths.entries()) {
    const cover = createServer((client) => {
      onAttempt(path);
      client.destroy();
    });
    await once(cover.listen(`./${index}`), "listening");
  }
  const mounts = paths.map((path, index) => `${inFstab(resolve(`${index}`))} ${inFstab(path)} none bind\n`);
  writeFileSync("fstab", mounts.join(""));
  // A server may have stopped meanwhile, so what counts is the result, and not the exit status.
  const { error, stderr } = spawnSync("mount", ["--no-mtab", "--all", "--fstab", "fstab"]);
  const open = paths.find((path, index) => socketAt(path) && statSync(path).ino !== statSync(`${index}`).ino);
  if (open) throw new Error(`cannot cover ${open}: ${error?.message ?? stderr}`);
}
