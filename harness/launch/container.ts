import { containerTree } from "../system/container-tree.js";
import { dockerEngine, dockerName, ensureImage, SHARED_FOLDER_LABEL } from "../system/docker.js";
import type { Exit, ProcessTree } from "../system/process.js";
import { share } from "../system/shared-folder.js";

export interface ContainerOptions {
  image: string;
  /** Replaces the image's CMD. Its entry point stays. */
  command?: string[] | undefined;
  env: Record<string, string>;
  /** Folders or files of this machine, each mounted at the same path. */
  mounts: string[];
  /** The one of them that the image's user must be able to write to. It lies inside a scratch folder. */
  writable?: string | undefined;
  onOutput?: ((text: string) => void) | undefined;
}

async function launch(name: string, options: ContainerOptions): Promise<ProcessTree> {
  await ensureImage(options.image);
  if (options.writable) await share(options.writable);
  await (await dockerEngine()).container.create({
    name,
    Image: options.image,
    Cmd: options.command,
    Env: Object.entries(options.env).map(([key, value]) => `${key}=${value}`),
    Labels: options.writable ? { [SHARED_FOLDER_LABEL]: options.writable } : {},
    HostConfig: {
      // The gates listen on loopback only.
      NetworkMode: "host",
      Mounts: options.mounts.map((folder) => ({ Type: "bind", Source: folder, Target: folder })),
      LogConfig: { Type: "none", Config: {} },
    },
  });
  return containerTree(name, options.onOutput);
}

/** Runs a relay that ships as an image. SIGSTOP and SIGCONT pause and unpause it; `kill` also removes it. */
export function startContainer(options: ContainerOptions): ProcessTree {
  const { name, remove } = dockerName("container", "relay");
  let tree: ProcessTree | undefined;
  let removed: Promise<void> | undefined;
  const launched = launch(name, options).then((started) => {
    tree = started;
    return started;
  });
  const settled = launched.catch(() => undefined);
  return {
    pid: undefined,
    stdin: null,
    exited: launched.then(
      (started) => started.exited,
      (error: Error): Exit => ({ code: null, signal: null, error }),
    ),
    tail: () => tree?.tail() ?? "",
    signal: (signal) => void settled.then((started) => started?.signal(signal)),
    kill() {
      removed ??= settled.then(async (started) => {
        await started?.kill();
        // With no engine there is nothing to remove, and `exited` has said so.
        await (started ? remove() : remove().catch(() => {}));
      });
      return removed;
    },
  };
}
