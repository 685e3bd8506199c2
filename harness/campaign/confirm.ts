import { type Attempt, repeatOf, wasOnlySlow, withLongerDeadline } from "../engine/attempt.js";
import { seconds } from "../model/wording.js";
import { type Suspect, type Triage, violationIn } from "./triage.js";

/** A violation that few runs showed gets this many further runs before it counts as unconfirmed. */
const SECOND_CHANCES = 3;
const SIDE_BY_SIDE = 4;

/** Why a violation is no finding: its repeats saw the events arrive late, saw nothing wrong, or were all inconclusive. */
export type Unconfirmed = "slow" | "gone" | "untried";

/** Repeats `earlier` with longer deadlines. The job that it gives has the usual ones. */
async function secondRun(triage: Pick<Triage, "attempt">, id: string, earlier: Attempt): Promise<Attempt> {
  const job = repeatOf(earlier);
  const again = { ...(await triage.attempt(withLongerDeadline(job))), job };
  const { guarantee, cause = "", kind } = violationIn(earlier, id) ?? {};
  // The same loss can look a little different the second time. It is still this finding.
  const alike = again.violations.find((other) => other.guarantee === guarantee);
  return alike && !violationIn(again, id) ? { ...again, violations: [{ ...alike, cause, kind }] } : again;
}

/**
 * A run that shows the violation beyond doubt. One cause can stand for a slow recovery in one run and for none at all in
 * another, so it is given up only when every run that showed it has been repeated. Each suspect keeps its repeat.
 */
export async function confirm(
  triage: Pick<Triage, "attempt">,
  id: string,
  smallest: Attempt,
  suspects: Suspect[],
): Promise<Attempt | Unconfirmed> {
  if (!violationIn(smallest, id)?.needsConfirming) return smallest;
  const again = await secondRun(triage, id, smallest);
  if (violationIn(again, id)) return again;
  const unhurried = suspects.filter(({ hurried }) => !hurried);
  const spare = Array.from({ length: SECOND_CHANCES - unhurried.length }, () => unhurried.slice(0, 1)).flat();
  const waiting = [...unhurried, ...spare, ...suspects.filter(({ hurried }) => hurried)];
  while (waiting.length > 0) {
    const repeats = waiting.splice(0, SIDE_BY_SIDE).map(async (suspect) => {
      const repeat = await secondRun(triage, id, suspect.done);
      suspect.repeats.push(repeat);
      return repeat;
    });
    const shown = (await Promise.all(repeats)).find((repeat) => violationIn(repeat, id));
    if (shown) return shown;
  }
  if ([again, ...suspects.flatMap(({ repeats }) => repeats)].every(({ doubts }) => doubts.length > 0)) return "untried";
  const slow = ({ done, repeats }: Suspect): boolean => repeats.some((repeat) => wasOnlySlow(repeat, done.job));
  return unhurried.every(slow) ? "slow" : "gone";
}

/** What keeps a check from passing, of a violation that was not confirmed. */
export function doubtOver(id: string, why: Unconfirmed): string | undefined {
  if (why === "untried") return `${id} was seen, and every run that was to confirm it was inconclusive`;
  return why === "gone" && id.startsWith("no-loss") ? `a loss (${id}) was seen, and did not come back` : undefined;
}

export function whyLeftOut(id: string, why: Unconfirmed, recoveryMs: number): string {
  return {
    slow: `${id}: the events came, but only after ${seconds(recoveryMs)}. Set promises.recoveryMs to what you accept`,
    gone: `${id}, which was seen and did not come back with a longer deadline`,
    untried: `${id}, which was seen and could not be tried again`,
  }[why];
}
