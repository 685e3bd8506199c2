import { ServiceError } from "../model/errors.js";
import type { Progress } from "../system/programs.js";
import { startCluster } from "./cluster.js";
import type { Provider } from "./provider.js";
import { Scope } from "./scope.js";
import type { ServiceChoice } from "./server.js";
import { satisfies } from "./source.js";
import { supervise } from "./supervise.js";

function checkChoice(title: string, { image, version }: ServiceChoice): void {
  if (image) {
    const advice = "start a Docker engine and use the testcontainers provider, or give a version instead";
    throw new ServiceError(`the local provider cannot run the image ${image} for ${title}: ${advice}`);
  }
  if (version !== undefined && !/^\d+(\.\d+)*$/.test(version)) {
    throw new ServiceError(`the ${title} version must be numbers and dots, not ${JSON.stringify(version)}`);
  }
}

/** Runs the services as child processes, from installed programs or from ones it gets into the cache. */
export function localProvider(progress: Progress): Provider {
  const scope = new Scope(progress);
  return {
    name: "local",
    start: (recipe, choice, tenants = 1) =>
      scope.start(recipe.title, async () => {
        const { title } = recipe;
        checkChoice(title, choice);
        const layout = await recipe.local(scope, { ...choice, tenants });
        const cluster = await startCluster(layout, (node) => supervise(scope, { ...node, title }));
        // Some programs tell their version only once they run.
        const { version } = cluster.nodes[0];
        if (satisfies(version, choice.version)) return cluster;
        await cluster.stop();
        const advice = "install that version, put micromamba or conda on PATH, or start a Docker engine";
        throw new ServiceError(`the local provider has ${title} ${version}, not ${choice.version}: ${advice}`);
      }),
    close: () => scope.close(),
  };
}
