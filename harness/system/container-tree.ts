import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import { dockerEngine, statusOf } from "./docker.js";
import type { Exit, ProcessTree } from "./process.js";
import { outputTail } from "./tail.js";

/** One life of a container that has just been started, as a process tree. Killing it leaves its files. */
export async function containerTree(name: string, onOutput?: (text: string) => void): Promise<ProcessTree> {
  const container = (await dockerEngine()).container.getById(name);
  const { State } = await container.inspect();

  const tail = outputTail();
  const reader = (): PassThrough =>
    new PassThrough({ encoding: "utf8" }).on("data", (text: string) => {
      tail.add(text);
      onOutput?.(text);
    });
  // The engine stamps the start a little after the first output can come.
  const since = Date.parse(State.StartedAt) / 1000 - 0.2;
  const log = await container.logs({ follow: true, stdout: true, stderr: true, since });
  container.modem.demuxStream(log, reader(), reader());
  const logRead = finished(log).catch(() => {});

  let killed = false;
  const exited = container.wait().then(
    async ({ StatusCode: code }): Promise<Exit> => {
      await logRead;
      return killed && code === 137 ? { code: null, signal: "SIGKILL" } : { code, signal: null };
    },
    (error: Error): Exit => ({ code: null, signal: null, error }),
  );

  // Requests go one by one, so that an unpause cannot overtake its pause.
  let requests: Promise<unknown> = Promise.resolve();
  const request = (signal: NodeJS.Signals): Promise<unknown> => {
    if (signal === "SIGSTOP") return container.pause();
    return signal === "SIGCONT" ? container.unpause() : container.kill({ signal });
  };
  return {
    pid: undefined,
    stdin: null,
    exited,
    tail: tail.text,
    signal(signal) {
      // As with a process, a signal to a container that has ended or is in that state already does nothing.
      requests = requests.then(() => request(signal)).catch(() => {});
    },
    async kill() {
      killed = true;
      await requests;
      await container.kill().catch(async (error) => {
        if (statusOf(error) !== 404 && (await container.inspect()).State.Running) throw error;
      });
      await exited;
    },
  };
}
