// A pin is a ref of ours that keeps an object from `git gc` for as long as a session can be rolled back.
import type { Repository } from './locate.js';
import { returnToOwner } from './owner.js';
import { HostRepository } from './repository.js';

export function pinPrefix(session: string): string {
  return `refs/sandbox/keep/${session}/`;
}

export async function existingAmong(oids: readonly string[], host: HostRepository): Promise<Set<string>> {
  const missing = await host.missing(oids);
  return new Set(oids.filter((oid) => !missing.has(oid)));
}

export async function pinObjects(session: string, oids: readonly string[], host: HostRepository): Promise<void> {
  if (oids.length === 0) return;
  const pins = [...(await existingAmong(oids, host))].map((to) => ({ name: pinPrefix(session) + to, to, force: true }));
  await host.moveRefs(pins, { reason: 'sandbox: pinned' });
  returnToOwner(host);
}

export async function unpin(session: string, repositories: readonly Repository[]): Promise<void> {
  for (const repository of repositories) {
    const host = new HostRepository(repository);
    // An earlier try may have removed every pin, and been killed before it let go of its locks.
    await host.clearAbandoned();
    const pins = [...(await host.refs())].filter(([name]) => name.startsWith(pinPrefix(session)));
    if (pins.length === 0) continue;
    await host.moveRefs(
      pins.map(([name, from]) => ({ name, from })),
      { reason: 'sandbox: unpinned' },
    );
    returnToOwner(host);
  }
}
