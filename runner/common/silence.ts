// Tells one who is slow from one who has stopped answering.

const TICK_MS = 500;
/** A watch can last for a whole session, so past its start it asks less often. */
const STEADY = { afterMs: 10_000, everyMs: 2000 };

/**
 * Keeps asking `ping`, and tells `onTick` for how long the last question has had no answer, and how long it has watched.
 * Time is counted in ticks, so our own suspension, or the machine's sleep, is not held against the other side.
 * Returns how to stop.
 */
export function watchSilence(
  ping: () => Promise<unknown>,
  onTick: (silentMs: number, totalMs: number) => void,
): () => void {
  let totalMs = 0;
  let silentMs = 0;
  let isAsking = false;
  // A failure is no silence: the work that is watched meets it too.
  const answered = (): void => {
    isAsking = false;
    silentMs = 0;
  };
  const timer = setInterval(() => {
    if (isAsking) silentMs += TICK_MS;
    else if (totalMs < STEADY.afterMs || totalMs % STEADY.everyMs === 0) {
      isAsking = true;
      ping().then(answered, answered);
    }
    totalMs += TICK_MS;
    onTick(silentMs, totalMs);
  }, TICK_MS);
  return () => clearInterval(timer);
}
