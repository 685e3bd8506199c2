import { GenericContainer, StartupCheckStrategy, type StartupStatus } from "testcontainers";
import { containerTree } from "../system/container-tree.js";
import { dockerEngine, dockerName, ensureImage } from "../system/docker.js";
import { LOOPBACK } from "../system/ports.js";
import type { Server } from "./provider.js";
import type { Scope } from "./scope.js";
import { type Recipe, supervise } from "./supervise.js";

export interface ContainerRecipe extends Pick<Recipe, "name" | "port" | "probe" | "distress" | "beforeCrash"> {
  image: string;
  /** The port inside that `port` is published from. */
  innerPort: number;
  /** More ports, each published under its own number. */
  morePorts?: number[];
  env: Record<string, string>;
  /** The image's command, given the variables that the image sets. */
  command?(imageEnv: string[]): string[];
  /** Contents by absolute path. */
  files?: Record<string, string>;
}

/** Readiness is left to the recipe's probe, which is the same for a revival and for the local provider. */
class Started extends StartupCheckStrategy {
  async checkStartupState(): Promise<StartupStatus> {
    return "SUCCESS";
  }
}

class LoopbackContainer extends GenericContainer {
  /** Testcontainers publishes on every interface. The host's port is fixed so that a revival keeps it. */
  withLoopbackPort(host: number, inner: number): this {
    const binding = [{ HostIp: LOOPBACK, HostPort: String(host) }];
    this.createOpts.ExposedPorts = { ...this.createOpts.ExposedPorts, [`${inner}/tcp`]: {} };
    this.hostConfig.PortBindings = { ...this.hostConfig.PortBindings, [`${inner}/tcp`]: binding };
    return this;
  }

  /** Creates the container, runs `step`, and starts it. */
  startAfter(step: () => Promise<void>): Promise<unknown> {
    this.containerCreated = step;
    return this.start();
  }
}

/** The network on which Toxiproxy finds the servers by name. */
function network(scope: Scope): Promise<string> {
  return scope.once("network", async () => {
    const { name, remove } = dockerName("network", "services");
    scope.own(remove);
    await (await dockerEngine()).network.create({ Name: name, Driver: "bridge" });
    return name;
  });
}

export async function containerServer(scope: Scope, recipe: ContainerRecipe): Promise<Server> {
  const imageEnv = await scope.unlessClosed(scope.once(recipe.image, () => ensureImage(recipe.image, scope.progress)));
  const networkName = await network(scope);
  const { name, remove } = dockerName("container", recipe.name.toLowerCase());
  const container = new LoopbackContainer(recipe.image)
    .withName(name)
    .withNetworkMode(networkName)
    .withEnvironment(recipe.env)
    .withCopyContentToContainer(Object.entries(recipe.files ?? {}).map(([target, content]) => ({ target, content })))
    .withWaitStrategy(new Started())
    // Testcontainers' own reaper listens on every interface. Ours does its job.
    .withAutoCleanup(false)
    .withLoopbackPort(recipe.port, recipe.innerPort);
  for (const port of recipe.morePorts ?? []) container.withLoopbackPort(port, port);
  if (recipe.command) container.withCommand(recipe.command(imageEnv));

  let created = false;
  return supervise(scope, {
    ...recipe,
    upstream: `${name}:${recipe.innerPort}`,
    async launch(onOutput) {
      if (created) return containerTree(name, onOutput);
      created = true;
      return containerTree(name, onOutput, (attach) => container.startAfter(attach));
    },
    remove,
  });
}
