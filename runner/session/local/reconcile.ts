import { resolve } from 'node:path';
import { SandboxError } from '../../common/errors.js';
import { isWithin } from '../../common/files.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import { HostRepository } from '../../git/host/repository.js';
import { reconcile, type Reconciled } from '../../git/import/reconcile.js';
import { recoverImports } from '../../git/import/recover.js';
import { isLive, type SessionRecord } from '../../state/sessions.js';
import { withFrozenSession } from '../control/client.js';

/** Joins the session's parked commits and staged work to the user's, in the project or in a repository below it. */
export async function reconcileSession(
  record: SessionRecord,
  directory: string,
  reporter: Reporter,
): Promise<Reconciled> {
  const tree = resolve(record.project, directory);
  const host = isWithin(tree, record.project) ? HostRepository.ofCheckout(tree) : undefined;
  if (!host) throw new SandboxError(`${printable(tree)} is no git checkout in the project of session ${record.id}.`);
  await recoverImports(reporter);
  const { id } = record;
  return isLive(record)
    ? withFrozenSession(id, () => reconcile(host, { id, isLive: true }))
    : reconcile(host, { id, isLive: false });
}
