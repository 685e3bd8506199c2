import type { ActorFault } from "./fault.js";

/** Stops the process, as a long pause or a suspended machine does. */
export const freeze: ActorFault<"freeze"> = async (_, victim) => {
  victim.frozen = true;
  victim.signal("SIGSTOP");
  return {
    heal: () => {
      victim.frozen = false;
      victim.signal("SIGCONT");
    },
  };
};
