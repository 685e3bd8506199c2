import { type ActorFault, disturbing } from "./fault.js";

/** Keeps the step at the point waiting while everything else runs on. */
export const hold: ActorFault<"hold"> = async ({ traffic }, victim, _, step) => {
  if (!step?.link.passages.has(step.request)) return undefined;
  traffic.pinned.add(step);
  return disturbing(victim, () => traffic.pinned.delete(step));
};
