// Work that cannot move its own ref on the host is parked: kept under a ref of ours.
import { relative } from 'node:path';
import { printable, shellQuote } from '../../common/text.js';
import { HostRepository } from '../host/repository.js';
import type { Mirror, MirrorContext } from '../mirror/mirror.js';
import type { Parking } from './plan-refs.js';
import { shortName } from '../files/refs.js';

const PARKED_NAMED = 5;

export const parkedPrefix = (session: string): string => `refs/sandbox/${session}/`;

/** What to tell the user whose commits and the session's are apart. */
export function howToReconcile({ tree }: Mirror, { session, project }: MirrorContext): string {
  const directory = tree && tree !== project ? [relative(project, tree)] : [];
  return `\`${printable(shellQuote(['sandbox', 'reconcile', session, ...directory]))}\` brings your commits and the session's together`;
}

/** Keeps each under `refs/sandbox/SESSION/`. Returns what to tell the user, and what could not be kept. */
export async function park(
  mirror: Mirror,
  session: string,
  parking: readonly Parking[],
): Promise<{ notices: string[]; failures: string[] }> {
  const placeOf = (name: string): string => parkedPrefix(session) + name.replace(/^refs\//, '');
  const moves = parking.map(({ name, to }) => ({ name: placeOf(name), to, force: true }));
  const failed = await new HostRepository(mirror).tryMoveRefs(moves, { reason: 'sandbox: parked', logged: true });
  const notices: string[] = [];
  for (const { name, to, why } of parking.filter((_, at) => !failed.has(moves[at]!))) {
    if (!(name in mirror.parked))
      notices.push(printable(`the session's ${shortName(name)} is kept as ${placeOf(name)}: ${why}`));
    mirror.parked[name] = to;
  }
  const more = notices.splice(PARKED_NAMED).length;
  if (more > 0) notices.push(`${more} more are kept there: \`git for-each-ref refs/sandbox/${session}\` lists them`);
  return { notices, failures: [...failed.values()] };
}
