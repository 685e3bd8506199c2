import { GenericContainer, StartupCheckStrategy, type StartupStatus } from "testcontainers";
import { containerTree } from "../system/container-tree.js";
import { dockerEngine, dockerName, ensureImage, removerOf } from "../system/docker.js";
import { LOOPBACK } from "../system/ports.js";
import type { Progress } from "../system/programs.js";
import { startCluster } from "./cluster.js";
import type { Provider } from "./provider.js";
import { type ContainerNode, imageOf } from "./recipe.js";
import { Scope } from "./scope.js";
import type { Server } from "./server.js";
import { supervise } from "./supervise.js";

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

async function startNode(scope: Scope, title: string, node: ContainerNode): Promise<Server> {
  const imageEnv = await scope.unlessClosed(scope.once(node.image, () => ensureImage(node.image, scope.progress)));
  const networkName = await network(scope);
  const name = node.host;
  const remove = removerOf("container", name);
  const container = new LoopbackContainer(node.image)
    .withName(name)
    .withNetworkMode(networkName)
    .withEnvironment(node.env)
    .withCopyContentToContainer(Object.entries(node.files ?? {}).map(([target, content]) => ({ target, content })))
    .withWaitStrategy(new Started())
    // Testcontainers' own reaper listens on every interface. Ours does its job.
    .withAutoCleanup(false)
    .withLoopbackPort(node.port, node.innerPort);
  for (const port of node.morePorts ?? []) container.withLoopbackPort(port, port);
  if (node.command) container.withCommand(node.command(imageEnv));

  let created = false;
  return supervise(scope, {
    ...node,
    title,
    upstream: `${name}:${node.innerPort}`,
    async launch(onOutput) {
      if (created) return containerTree(name, onOutput);
      created = true;
      return containerTree(name, onOutput, (attach) => container.startAfter(attach));
    },
    remove,
  });
}

/** Runs the services from their official images. */
export function testcontainersProvider(progress: Progress): Provider {
  const scope = new Scope(progress);
  return {
    name: "testcontainers",
    start: (recipe, choice, tenants = 1) =>
      scope.start(recipe.title, async () => {
        const layout = await recipe.containers(imageOf(recipe, choice), { ...choice, tenants });
        return startCluster(layout, (node) => startNode(scope, recipe.title, node));
      }),
    close: () => scope.close(),
  };
}
