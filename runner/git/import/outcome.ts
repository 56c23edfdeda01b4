// What one pass of an import leaves undone.

export interface Outcome {
  /** Whether a side was locked or moved under us, so that another pass should follow. */
  busy: boolean;
  /** Why some work is not on the host yet. Another try may bring it. */
  failures: string[];
  /** Why some work can never be imported: it is malformed, or past a limit. */
  rejections: string[];
  /** Whether the user and the session have both committed, and are still apart. */
  isApart: boolean;
}

/** Git's words for a ref that cannot be made, however often we try. */
export const IMPOSSIBLE_MOVE =
  /exists; cannot create|non-empty directory|non-commit object|cannot process|name too long/i;

/** Files git's refusal of a move under what may be tried again, or what may not. */
export function noteRefusal(outcome: Outcome, why: string): void {
  (IMPOSSIBLE_MOVE.test(why) ? outcome.rejections : outcome.failures).push(why);
}
