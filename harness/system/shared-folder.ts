// A folder that both the harness and a container write to, though they run as different users. The container keeps its
// image's user, since many images work as no other.
import { execFile } from "node:child_process";
import { chmod, lstat, mkdir, mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

/** The part of the engine's API for a container that unpacks a tar archive at a path inside it. */
interface Container {
  putArchive(archive: Buffer, options: { path: string }): Promise<unknown>;
}

/** Lets any user read and write what we have put at `path`. It must lie inside a folder that is closed to others. */
export async function share(path: string): Promise<void> {
  const found = await lstat(path);
  if (found.uid === process.getuid?.() && !found.isSymbolicLink()) {
    await chmod(path, found.mode | (found.isDirectory() ? 0o777 : 0o666));
  }
  if (found.isDirectory()) for (const name of await readdir(path)) await share(join(path, name));
}

/** An archive of one empty folder that is open to all. Unpacked over a folder, it changes the mode and keeps the files. */
async function openFolderArchive(name: string): Promise<Buffer> {
  const parent = await mkdtemp(join(tmpdir(), "outbox-crashtest-archive-"));
  try {
    await mkdir(join(parent, name));
    await chmod(join(parent, name), 0o777);
    return (await promisify(execFile)("tar", ["-cf", "-", `./${name}`], { cwd: parent, encoding: "buffer" })).stdout;
  } finally {
    await rm(parent, { recursive: true, force: true });
  }
}

/**
 * Opens the folders that a stopped container made in `folder`, which it mounts at the same path, so that we can empty
 * them. Only the engine has the right to, and the image may have no `chmod` to run.
 */
export async function reclaim(container: Container, folder: string): Promise<void> {
  const uid = process.getuid?.();
  if (uid === 0) return;
  for (const name of await readdir(folder)) {
    const found = await lstat(join(folder, name));
    if (!found.isDirectory()) continue;
    const isOpen = found.uid === uid ? (found.mode & 0o700) === 0o700 : (found.mode & 0o1007) === 0o007;
    if (!isOpen) await container.putArchive(await openFolderArchive(name), { path: folder });
    await reclaim(container, join(folder, name));
  }
}
