// A running container removes itself when our end of its stdin closes. One that we were killed before starting, or
// that a build had finished with, cannot: the next run removes those.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type Docker from 'dockerode';
import { isAlive, ownerSchema, thisProcess } from '../../common/owner.js';
import { Damage, parseStored } from '../../common/stored.js';
import { ourUser } from '../../host/host.js';

/** Those who share this can tell whether each other's processes live. */
function place(): string {
  return `${ourUser().uid}@${hostname()} ${/^pid:\[\d+\]/.exec(thisProcess().started)?.[0] ?? ''}`;
}

/** Marks a container as ours. An image that is committed from it inherits the labels, so they hold its name too. */
export function owned(spec: Docker.ContainerCreateOptions, owner = thisProcess()): Docker.ContainerCreateOptions {
  const name = spec.name ?? `sandbox-${randomBytes(6).toString('hex')}`;
  const marks = { 'sandbox.name': name, 'sandbox.place': place(), 'sandbox.owner': JSON.stringify(owner) };
  return { ...spec, name, Labels: { ...spec.Labels, ...marks } };
}

function hasLostOwner(label = ''): boolean {
  const owner = parseStored('sandbox.owner', label, ownerSchema);
  return !(owner instanceof Damage) && !isAlive(owner);
}

export async function removeLeftovers(api: Docker): Promise<void> {
  const ours = await api.listContainers({ all: true, filters: { label: [`sandbox.place=${place()}`] } });
  const orphans = ours.filter(
    ({ Names, Labels }) => Names.includes(`/${Labels['sandbox.name']}`) && hasLostOwner(Labels['sandbox.owner']),
  );
  await Promise.allSettled(orphans.map(({ Id }) => api.getContainer(Id).remove({ force: true, v: true })));
}
