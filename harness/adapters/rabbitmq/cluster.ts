// Three nodes, and their faults. AMQP tells neither a queue's leader nor an alarm, so rabbitmqctl is asked.
import type { NodeState } from "../../model/history.js";
import type { Address, NonEmpty, Server } from "../../providers/server.js";
import { waitFor } from "../../system/wait.js";
import { clusterEntrances, livingNodes, nodeStates } from "../cluster-nodes.js";
import type { Entrance, FailoverLanding, FailoverScene, Failovers } from "../failover.js";

const CHANGE_MS = 90_000;

/** For each quorum queue in `/`, a line with its name in hex, its leader and the members that are up. */
const QUEUES = `
  [io:format("queue ~s ~s ~b~n", [
     binary:encode_hex(element(4, amqqueue:get_name(Q))),
     element(2, element(3, ra:members(amqqueue:get_pid(Q)))),
     length([N || N <- maps:get(nodes, amqqueue:get_type_state(Q)),
                  is_pid(rpc:call(N, erlang, whereis, [element(1, amqqueue:get_pid(Q))]))])])
   || Q <- rabbit_amqqueue:list(<<"/">>), amqqueue:get_type(Q) =:= rabbit_quorum_queue].`;

/** A node saves its list of quorum queues on a timer. Killed before that, it cannot start its member of a new queue again. */
const SAVE_QUEUE_NAMES = "[dets:sync(Table) || Table <- dets:all()].";

interface Queue {
  name: string;
  /** A node's number, counted from 1. */
  leader: number;
  members: number;
}

export class RabbitCluster {
  private readonly down = new Set<number>();
  /** As last seen. Asking takes most of a second. */
  private queues: Queue[] | undefined;
  private alarmed: number | undefined;

  constructor(
    private readonly nodes: Server[],
    private readonly names: string[],
  ) {}

  entrances(): NonEmpty<Entrance> {
    return clusterEntrances(this.nodes, this.down);
  }

  /** The harness uses the last node. Its queues' leaders are made there, and so are not on the relay's node. */
  ownAddress(): Address {
    return this.node(this.living.at(-1)).address;
  }

  async untilFormed(): Promise<void> {
    await this.control(undefined, "await_online_nodes", `${this.nodes.length}`);
  }

  /** `sinks` are the names of the run's queues. */
  failovers(sinks: string[]): Failovers {
    this.queues = undefined;
    const ofSinks = async (): Promise<Queue[]> =>
      (this.queues ?? (await this.untilQueues("the queues to have leaders"))).filter(({ name }) =>
        sinks.includes(name),
      );
    return {
      states: async () => this.statesWith(await ofSinks()),
      faults: {
        "kill-node": (scene) => this.kill(scene, this.alarmed ?? scene.node),
        "kill-leader": async (scene) => this.kill(scene, (await ofSinks())[0]?.leader),
        "block-publishers": (scene) => this.raiseAlarm(scene.node),
      },
    };
  }

  private get living(): number[] {
    return livingNodes(this.nodes.length, this.down);
  }

  private node(number: number | undefined): Server {
    return this.nodes[(number ?? 1) - 1] as Server;
  }

  private async control(node: number | undefined, ...words: string[]): Promise<string> {
    return (await this.node(node ?? this.living[0]).control?.(...words)) ?? "";
  }

  private statesWith(queues: Queue[]): NodeState[] {
    const ledBy = (node: number): string[] => queues.filter(({ leader }) => leader === node).map(({ name }) => name);
    return nodeStates(this.nodes.length, this.down, ledBy);
  }

  /** Waits until each quorum queue has a leader, and a member on every node that is up. */
  private async untilQueues(what: string): Promise<Queue[]> {
    const look = async (): Promise<Queue[]> => {
      const lines = (await this.control(undefined, "eval", QUEUES)).matchAll(/^queue (\w+) (\S+) (\d+)$/gm);
      const queues = Array.from(lines, ([, hex = "", leader = "", members]) => ({
        name: Buffer.from(hex, "hex").toString(),
        leader: this.names.indexOf(leader) + 1,
        members: Number(members),
      }));
      const { living } = this;
      const odd = queues.find(({ leader, members }) => !living.includes(leader) || members < living.length);
      if (odd) throw new Error(`${odd.name} has ${odd.members} members up, and node ${odd.leader} for its leader`);
      return queues;
    };
    this.queues = await waitFor(`${what} in RabbitMQ`, CHANGE_MS, look);
    return this.queues;
  }

  private async kill(scene: FailoverScene, node: number | undefined): FailoverLanding {
    if (node === undefined || this.down.size > 0) return undefined;
    await this.control(node, "eval", SAVE_QUEUE_NAMES);
    this.down.add(node);
    const reopen = await scene.shut(node);
    await this.node(node).crash();
    if (this.alarmed === node) this.alarmed = undefined;
    // The relay runs on meanwhile: the time with no leader is a part of the fault.
    const elected = this.untilQueues("new leaders").then(scene.record);
    elected.catch(() => {});
    return {
      heal: async () => {
        await elected;
        await this.node(node).revive();
        this.down.delete(node);
        await reopen();
        await this.untilQueues("the revived node to join its queues");
      },
    };
  }

  /** An alarm on one node blocks the publishers on all of them. */
  private async raiseAlarm(node: number | undefined = this.living[0]): FailoverLanding {
    if (this.alarmed !== undefined) return undefined;
    const limit = async (share: number, alarms: string): Promise<void> => {
      const change = `vm_memory_monitor:set_vm_memory_high_watermark(${share}), rabbit_alarm:get_alarms() =/= [].`;
      await waitFor("RabbitMQ's memory alarm", CHANGE_MS, async () =>
        (await this.control(node, "eval", change)).includes(alarms),
      );
    };
    await limit(0, "true");
    this.alarmed = node;
    return {
      heal: async () => {
        if (this.alarmed !== undefined) await limit(0.4, "false");
        this.alarmed = undefined;
      },
    };
  }
}
