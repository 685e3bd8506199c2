import type { ContainerNode, Layout, Order } from "../../providers/recipe.js";
import type { Credentials } from "../../providers/server.js";
import { newCredentials } from "../../providers/source.js";
import { uniqueName } from "../../system/docker.js";
import { freePort } from "../../system/ports.js";
import { INITDB_FLAGS, POSTGRES_DISTRESS, type PostgresChoice, postgresFlags, probePostgres } from "./settings.js";

/** The image's pg_hba.conf lets in no replication connection from another container. */
const ALLOW_REPLICATION = 'echo "host replication all all md5" >> "$PGDATA/pg_hba.conf"\n';
/** Copies the primary's data, unless this is a revival, and goes on to the image's own entry point. */
const COPY_THEN_START = `
  [ -s "$PGDATA/PG_VERSION" ] || until pg_basebackup --checkpoint=fast --write-recovery-conf -D "$PGDATA" -d "$PRIMARY"
  do sleep 0.2; done
  exec docker-entrypoint.sh "$@"`;

export async function postgresContainers(
  image: string,
  { standby }: Order<PostgresChoice>,
): Promise<Layout<ContainerNode, { credentials: Credentials }>> {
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
  if (!standby) return { nodes: [node], details: { credentials } };
  const primary = { ...node, files: { "/docker-entrypoint-initdb.d/replication.sh": ALLOW_REPLICATION } };
  const follower: ContainerNode = {
    ...node,
    host: uniqueName("postgres-standby"),
    port: await freePort(),
    env: { ...node.env, PRIMARY: `host=${node.host} user=${credentials.user} password=${credentials.password}` },
    command: (imageEnv) => ["sh", "-c", COPY_THEN_START, "sh", ...(node.command?.(imageEnv) ?? [])],
  };
  return { nodes: [primary, follower], details: { credentials } };
}
