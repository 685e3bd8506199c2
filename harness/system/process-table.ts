import { execFileSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** Comparable only with other start times from this table. */
  started: number;
  /** Whether the environment that the process started with contains `text`. */
  carries(text: string): boolean;
}

interface ProcessTable {
  /** Every process but the zombies. */
  rows(): ProcessRow[];
  /** No earlier than the start of a child that was just spawned, and earlier than any reuse of its pid. */
  startOf(pid: number): number;
  /** Those of `rows` that are still running. */
  survivors(rows: ProcessRow[]): ProcessRow[];
}

const buffer = Buffer.alloc(2048);

/** The fields of /proc/PID/stat from the state on. The name before them may hold any character. */
function statFields(pid: number): string[] | undefined {
  try {
    const file = openSync(`/proc/${pid}/stat`, "r");
    try {
      const text = buffer.toString("latin1", 0, readSync(file, buffer));
      return text.slice(text.lastIndexOf(")") + 2).split(" ", 20);
    } finally {
      closeSync(file);
    }
  } catch {
    return undefined;
  }
}

function linuxRow(pid: number): ProcessRow | undefined {
  const fields = statFields(pid);
  // A main thread shows as a zombie while the other threads still hold the process's sockets open.
  if (!fields || ((fields[0] === "Z" || fields[0] === "X") && Number(fields[17]) <= 1)) return undefined;
  const carries = (text: string): boolean => {
    try {
      return readFileSync(`/proc/${pid}/environ`).includes(text);
    } catch {
      return false;
    }
  };
  return { pid, parent: Number(fields[1]), group: Number(fields[2]), started: Number(fields[19]), carries };
}

const linux: ProcessTable = {
  rows: () => readdirSync("/proc").flatMap((name) => (Number(name) > 0 && linuxRow(Number(name))) || []),
  startOf: (pid) => Number(statFields(pid)?.[19] ?? 0),
  survivors: (rows) => rows.filter((row) => linuxRow(row.pid)?.started === row.started),
};

/** Reads the output of `ps -o pid=,ppid=,pgid=,state=,lstart=,command=` in the C locale and UTC. */
export function parsePs(output: string): ProcessRow[] {
  return output.split("\n").flatMap((line) => {
    const [, pid, parent, group, state, start] = /^ *(\d+) +(\d+) +(\d+) +(\S+) +(.{24})/.exec(line) ?? [];
    if (!state || state.startsWith("Z")) return [];
    const started = Date.parse(`${start} UTC`) / 1000;
    const carries = (text: string): boolean => line.includes(text);
    return { pid: Number(pid), parent: Number(parent), group: Number(group), started, carries };
  });
}

const macos: ProcessTable = {
  rows: () =>
    parsePs(
      execFileSync("/bin/ps", ["-axEww", "-o", "pid=,ppid=,pgid=,state=,lstart=,command="], {
        encoding: "utf8",
        env: { LC_ALL: "C", TZ: "UTC" },
        maxBuffer: 256 << 20,
      }),
    ),
  startOf: () => Math.floor(Date.now() / 1000),
  survivors(rows) {
    const starts = new Map(this.rows().map((row) => [row.pid, row.started]));
    return rows.filter((row) => starts.get(row.pid) === row.started);
  },
};

export const processTable: ProcessTable = process.platform === "linux" ? linux : macos;
