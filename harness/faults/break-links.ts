import { type ActorFault, chosen, untilSessionsGone } from "./fault.js";

/** Resets connections at the gate, or lets nothing through them any more and tells neither side. */
export const breakLinks: ActorFault<"cut" | "silence"> = async (scene, victim, action, step) => {
  const candidates = action.service ? victim.gate.links(action.service) : step ? [step.link] : [];
  const links = chosen(
    candidates.filter(({ clientOpen, silenced }) => clientOpen && !silenced),
    action.nth,
  );
  if (links.length === 0) return undefined;
  for (const link of links) link[action.do]();
  if (action.do === "silence") {
    victim.disturbances += 1;
    return { silenced: links };
  }
  await untilSessionsGone(scene, links);
  return {};
};
