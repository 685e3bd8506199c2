/** The time in milliseconds, from any origin. It never goes back. */
export type Clock = () => number;

export const systemClock: Clock = () => performance.now();
