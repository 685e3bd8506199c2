import { baseline } from "../../harness/campaign/profile.js";
import type { Context } from "../../harness/campaign/test-case.js";
import type { Stack } from "../../harness/engine/stack.js";
import type { Subject } from "../../harness/model/config.js";

/** What a check would know of the relay after its baseline. */
export async function contextOf(stack: Stack, subject: Subject): Promise<Context> {
  return { subject, seed: 1, longMs: 60_000, profile: (await baseline(stack, subject, 1)).profile };
}
