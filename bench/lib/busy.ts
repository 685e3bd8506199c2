import { availableParallelism } from "node:os";
import { spawnTree } from "../../harness/system/process.js";

/** Spins one process on each core for as long as this one lives. */
export function keepCoresBusy(): void {
  for (let core = 0; core < availableParallelism(); core++) {
    spawnTree({ command: [process.execPath, "-e", "for (;;);"], cwd: "/", env: {} });
  }
}
