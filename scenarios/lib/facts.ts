import type { History } from "../../harness/index.js";

/** How many publishes each relay had sent on. */
export function publishesByRelay({ actors, steps }: History): number[] {
  return actors
    .filter(({ role }) => role === "relay")
    .map(
      ({ name }) =>
        steps.filter(({ actor, operation, sent }) => actor === name && operation === "publish" && sent).length,
    );
}
