/** The faults that only a cluster, a standby or a pooler has. `does` and `did` put each into words, for a product's title. */
export const FAILOVERS = {
  "kill-leader": {
    does: (title) => `kill the leader in ${title}`,
    did: (title) => `the leader in ${title} was killed`,
  },
  "isolate-leader": {
    does: (title) => `cut the leader in ${title} off from its followers`,
    did: (title) => `the leader in ${title} was cut off from its followers`,
  },
  "move-leader": {
    does: (title) => `move the leadership in ${title}`,
    did: (title) => `the leadership in ${title} moved`,
  },
  "too-few-replicas": {
    does: (title) => `kill both followers in ${title}`,
    did: (title) => `${title} had too few replicas`,
  },
  "rolling-restart": {
    does: (title) => `restart the nodes of ${title} one by one`,
    did: (title) => `the nodes of ${title} were restarted one by one`,
  },
  "kill-node": {
    does: (title) => `kill the node of ${title} that the relay is connected to`,
    did: (title) => `the relay's node of ${title} was killed`,
  },
  "block-publishers": {
    does: (title) => `raise a memory alarm in ${title}`,
    did: (title) => `a memory alarm in ${title} blocked publishers`,
  },
  promote: {
    does: (title) => `kill the primary of ${title} and promote its standby`,
    did: (title) => `the primary of ${title} was killed and its standby promoted`,
  },
  "switch-over": {
    does: (title) => `promote the standby of ${title}, and keep the old primary up, read-only`,
    did: (title) => `the standby of ${title} was promoted and the old primary became read-only`,
  },
  "restart-pooler": {
    does: (title) => `kill the pooler of ${title}`,
    did: (title) => `the pooler of ${title} was killed and restarted`,
  },
  "replace-server-connections": {
    does: (title) => `have the pooler replace its connections to ${title}`,
    did: (title) => `the pooler replaced its connections to ${title}`,
  },
} satisfies Record<string, Record<"does" | "did", (title: string) => string>>;

export type Failover = keyof typeof FAILOVERS;

export const FAILOVER_NAMES = Object.keys(FAILOVERS) as [Failover, ...Failover[]];
