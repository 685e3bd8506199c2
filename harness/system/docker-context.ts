import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

/**
 * The socket of the Docker client's current context, which is how Colima, OrbStack and Rancher Desktop announce their
 * engines. Testcontainers reads no context. There is none if the user has named an engine in a way that it does read.
 */
export async function contextSocket(): Promise<string | undefined> {
  const properties = await readFile(join(homedir(), ".testcontainers.properties"), "utf8").catch(() => "");
  if (process.env.DOCKER_HOST || /^\s*docker\.host\b/m.test(properties)) return undefined;
  const question = ["context", "inspect", "--format", "{{.Name}} {{.Endpoints.docker.Host}}"];
  // With no client there is no context.
  const answer = await promisify(execFile)("docker", question, { timeout: 10_000 }).catch(() => undefined);
  const [, name, socket] = /^(\S+) unix:\/\/(.+)/.exec(answer?.stdout ?? "") ?? [];
  return name === "default" ? undefined : socket;
}
