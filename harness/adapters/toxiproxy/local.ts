import { join } from "node:path";
import { ServiceError } from "../../model/errors.js";
import type { Layout, ProcessNode } from "../../providers/recipe.js";
import type { Scope } from "../../providers/scope.js";
import { fetchedSource, type Source } from "../../providers/source.js";
import { cached } from "../../system/cache.js";
import { freePort, LOOPBACK } from "../../system/ports.js";
import { spawnTree } from "../../system/process.js";
import { fetching, findProgram } from "../../system/programs.js";
import {
  probeToxiproxy,
  TOXIPROXY_DISTRESS,
  TOXIPROXY_ENV,
  TOXIPROXY_VERSION,
  type ToxiproxyDetails,
} from "./settings.js";

const PROGRAM = "toxiproxy-server";
const MODULE = "github.com/Shopify/toxiproxy/v2";
const ENTRY = `toxiproxy-${TOXIPROXY_VERSION}-${process.platform}-${process.arch}`;
const ADVICE = `put ${PROGRAM} on PATH (brew install toxiproxy), install Go 1.22 or later, or start a Docker engine`;

export function toxiproxySource(): Source {
  const program = findProgram(PROGRAM);
  if (program) return { state: "installed", detail: program };
  return fetchedSource(ENTRY, `${TOXIPROXY_VERSION}, by Go`, Boolean(findProgram("go")), ADVICE);
}

export async function toxiproxyProgram(scope: Scope): Promise<string> {
  const build = async (folder: string): Promise<void> => {
    const go = findProgram("go");
    if (!go) throw new ServiceError(`Toxiproxy was not found: ${ADVICE}`);
    await fetching(`toxiproxy-${TOXIPROXY_VERSION} with Go`, scope, async (run) => {
      const flags = `-ldflags=-s -w -X ${MODULE}.Version=${TOXIPROXY_VERSION}`;
      const env = { GOBIN: folder, CGO_ENABLED: "0" };
      await run([go, "install", flags, `${MODULE}/cmd/server@v${TOXIPROXY_VERSION}`], env).catch((error) => {
        throw new ServiceError(`Toxiproxy could not be built: ${ADVICE}. ${error.message}`);
      });
    });
  };
  return findProgram(PROGRAM) ?? join(await cached(ENTRY, build, scope.signal), "server");
}

export async function localToxiproxy(scope: Scope): Promise<Layout<ProcessNode, ToxiproxyDetails>> {
  const program = await toxiproxyProgram(scope);
  const port = await freePort();
  const command = [program, "-host", LOOPBACK, "-port", String(port)];
  const node: ProcessNode = {
    distress: TOXIPROXY_DISTRESS,
    port,
    launch: (onOutput) => spawnTree({ command, cwd: "/", env: TOXIPROXY_ENV, onOutput }),
    probe: probeToxiproxy,
    remove: async () => {},
  };
  return { nodes: [node], details: {} };
}
