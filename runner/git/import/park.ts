// Every write to the real repository's refs: through git, and only from the value that we saw.
import { printable } from '../../common/text.js';
import { git, tryGit } from '../host/run.js';
import { inRepository, type Repository } from '../host/locate.js';
import type { Mirror } from '../mirror/mirror.js';
import type { Move, Parking } from './plan-refs.js';
import { isObjectId, shortName, symbolicTarget } from '../files/refs.js';
import { isolateFailures } from '../host/isolate-failures.js';

const PARKED_NAMED = 5;

/** Returns the moves that git refused, with why. */
export async function moveHostRefs(
  repository: Repository,
  session: string,
  moves: readonly Move[],
): Promise<Map<Move, string>> {
  const reason = ['-m', `sandbox: session ${session}`];
  const update = (some: readonly Move[]): Promise<string> => {
    const commands = some.map(({ name, from, to }) => {
      const old = isObjectId(from) ? from : '';
      if (to === undefined) return `delete ${name}\0${old}\0`;
      return from === undefined ? `create ${name}\0${to}\0` : `update ${name}\0${to}\0${old}\0`;
    });
    const input = commands.map((command) => `option no-deref\0${command}`).join('');
    return git(['update-ref', ...reason, '-z', '--stdin'], inRepository(repository, { input }));
  };
  const point = async (some: readonly Move[]): Promise<void> => {
    for (const { name, to } of some)
      await git(['symbolic-ref', ...reason, name, symbolicTarget(to) ?? ''], inRepository(repository));
  };
  // Deletions go first and apart, so that `a` can give way to `a/b`.
  return new Map([
    ...(await isolateFailures(
      moves.filter(({ to }) => to === undefined),
      update,
    )),
    ...(await isolateFailures(
      moves.filter(({ to }) => isObjectId(to)),
      update,
    )),
    ...(await isolateFailures(
      moves.filter(({ to }) => symbolicTarget(to)),
      point,
    )),
  ]);
}

/** Keeps each under `refs/sandbox/SESSION/`. Returns what to tell the user, and what could not be kept. */
export async function park(
  mirror: Mirror,
  session: string,
  parking: readonly Parking[],
): Promise<{ notices: string[]; failures: string[] }> {
  const placeOf = (name: string): string => `refs/sandbox/${session}/${name.replace(/^refs\//, '')}`;
  const failed = await isolateFailures(parking, (some) => {
    const input = some.map(({ name, to }) => `update ${placeOf(name)}\0${to}\0\0`).join('');
    return git(
      ['update-ref', '--create-reflog', '-m', 'sandbox: parked', '-z', '--stdin'],
      inRepository(mirror, { input }),
    );
  });
  const notices: string[] = [];
  for (const { name, to, why } of parking.filter((each) => !failed.has(each))) {
    if (!(name in mirror.parked))
      notices.push(printable(`the session's ${shortName(name)} is kept as ${placeOf(name)}: ${why}`));
    mirror.parked[name] = to;
  }
  const more = notices.splice(PARKED_NAMED).length;
  if (more > 0) notices.push(`${more} more are kept there: \`git for-each-ref refs/sandbox/${session}\` lists them`);
  return { notices, failures: [...failed.values()] };
}

export async function isAncestor(repository: Repository, ancestor: string, commit: string): Promise<boolean> {
  return (await tryGit(['merge-base', '--is-ancestor', ancestor, commit], inRepository(repository))).status === 0;
}
