// A running container removes itself when our end of its stdin closes. One that we were killed before starting, or
// that a build had finished with, cannot: the next run removes those.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type Docker from 'dockerode';
import { ignoring } from '../../common/debug.js';
import { isAlive, ownerSchema, thisProcess } from '../../common/processes/owner.js';
import { Damage, parseStored } from '../../common/stored.js';
import { ourUser } from '../../host/host.js';

/** The user, machine and pid namespace. Only a process with the same three can tell whether a container's owner lives. */
function ownerScope(): string {
  return `${ourUser().uid}@${hostname()} ${/^pid:\[\d+\]/.exec(thisProcess().started)?.[0] ?? ''}`;
}

/** Marks a container as ours. A committed image passes labels on to others' containers, so one holds the name to match. */
export function withOwnerLabels(
  spec: Docker.ContainerCreateOptions,
  owner = thisProcess(),
): Docker.ContainerCreateOptions {
  const name = spec.name ?? `sandbox-${randomBytes(6).toString('hex')}`;
  const marks = { 'sandbox.name': name, 'sandbox.place': ownerScope(), 'sandbox.owner': JSON.stringify(owner) };
  return { ...spec, name, Labels: { ...spec.Labels, ...marks } };
}

function hasLostOwner(label = ''): boolean {
  const owner = parseStored('sandbox.owner', label, ownerSchema);
  return !(owner instanceof Damage) && !isAlive(owner);
}

export async function removeLeftovers(api: Docker): Promise<void> {
  const ours = await api.listContainers({ all: true, filters: { label: [`sandbox.place=${ownerScope()}`] } });
  const abandoned = ours.filter(
    ({ Names, Labels }) => Names.includes(`/${Labels['sandbox.name']}`) && hasLostOwner(Labels['sandbox.owner']),
  );
  await Promise.all(
    abandoned.map(({ Id }) =>
      api.getContainer(Id).remove({ force: true, v: true }).catch(ignoring('the next run tries again')),
    ),
  );
}
