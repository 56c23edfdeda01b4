import { SandboxError } from '../../common/errors.js';

const MAX_FAILURES = 40;

/**
 * Tries all the items at once and, when that fails, each half, so that one bad item does not hold back the rest.
 * Returns those that failed, with the reason.
 */
export async function isolateFailures<T>(
  items: readonly T[],
  attempt: (some: readonly T[]) => Promise<unknown>,
): Promise<Map<T, string>> {
  const failed = new Map<T, string>();
  let failures = 0;
  const visit = async (some: readonly T[]): Promise<void> => {
    try {
      if (some.length > 0) await attempt(some);
    } catch (error) {
      if (!(error instanceof SandboxError)) throw error;
      if (some.length === 1 || ++failures > MAX_FAILURES) {
        for (const item of some) failed.set(item, error.message);
        return;
      }
      await visit(some.slice(0, some.length >> 1));
      await visit(some.slice(some.length >> 1));
    }
  };
  await visit(items);
  return failed;
}
