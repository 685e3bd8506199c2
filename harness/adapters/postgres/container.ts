import type { ContainerNode, Layout } from "../../providers/recipe.js";
import type { Credentials } from "../../providers/server.js";
import { newCredentials } from "../../providers/source.js";
import { uniqueName } from "../../system/docker.js";
import { freePort } from "../../system/ports.js";
import { INITDB_FLAGS, POSTGRES_DISTRESS, postgresFlags, probePostgres } from "./settings.js";

export async function postgresContainers(image: string): Promise<Layout<ContainerNode, { credentials: Credentials }>> {
  const credentials = newCredentials();
  const node: ContainerNode = {
    host: uniqueName("postgres"),
    distress: POSTGRES_DISTRESS,
    image,
    port: await freePort(),
    innerPort: 5432,
    env: {
      POSTGRES_USER: credentials.user,
      POSTGRES_PASSWORD: credentials.password,
      POSTGRES_DB: "postgres",
      POSTGRES_HOST_AUTH_METHOD: "md5",
      POSTGRES_INITDB_ARGS: INITDB_FLAGS.join(" "),
    },
    command(imageEnv) {
      const major = /^PG_MAJOR=(\d+)/m.exec(imageEnv.join("\n"))?.[1];
      return ["postgres", ...postgresFlags(Number(major ?? Number.POSITIVE_INFINITY), {})];
    },
    // The server that the image runs while it sets up takes no TCP connections, so this cannot succeed too early.
    probe: (address) => probePostgres(address, credentials),
  };
  return { nodes: [node], details: { credentials } };
}
