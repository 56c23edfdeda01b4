// Finding a daemon is kept apart from engine.ts, so that a run that falls back to another engine loads little.
import { ignoring } from '../../common/debug.js';
import { messageOf, SandboxError } from '../../common/errors.js';
import type { EngineDriver, Health } from '../../container/contract.js';
import type { DaemonFacts } from './daemon.js';
import { findEndpoint } from './endpoint.js';

function describeDaemon(facts: DaemonFacts): Health {
  const notes = [
    `${facts.product} ${facts.version}, ${facts.architecture}, ${facts.rootless ? 'rootless' : 'rootful'}`,
  ];
  if (facts.selinux)
    notes.push('SELinux labels are off for our containers alone, so that the project is never relabelled');
  const unlimited = (['memory', 'cpu'] as const).filter((name) => !facts.canLimit[name]);
  if (unlimited.length > 0)
    notes.push(`it cannot limit ${unlimited.join(' or ')}: boot with version 2 of control groups for that`);
  return { status: unlimited.length > 0 ? 'warn' : 'ok', detail: notes.join('; ') };
}

export const driver: EngineDriver = {
  async find({ host, reporter }) {
    const endpoint = await findEndpoint(host);
    if ('problem' in endpoint) return endpoint;
    // The socket of a daemon that hangs still takes connections.
    const { ANSWER_MS, Connections } = await import('./connections.js');
    const connections = new Connections(endpoint.socket, reporter);
    await connections.whileAnswering(connections.ping(), ANSWER_MS).catch(ignoring('only silence rules a daemon out'));
    if (connections.failure) return { problem: connections.failure.message };
    return (await import('./engine.js')).dockerEngine(host, endpoint.socket);
  },

  async check({ host, reporter }) {
    const endpoint = await findEndpoint(host);
    if ('problem' in endpoint) return { status: 'fail', detail: endpoint.problem };
    const { Connections } = await import('./connections.js');
    const { askFacts, daemonError } = await import('./daemon.js');
    try {
      return describeDaemon(await askFacts(new Connections(endpoint.socket, reporter)));
    } catch (error) {
      return { status: 'fail', detail: messageOf(daemonError(error, endpoint.socket)) };
    }
  },

  isConfigured: ({ env }) => Boolean(env.DOCKER_HOST),

  async buildImage(request, { host, reporter }, rebuild) {
    const endpoint = await findEndpoint(host);
    if ('problem' in endpoint) throw new SandboxError(endpoint.problem);
    return (await import('./engine.js')).buildImage(endpoint.socket, request, { host, reporter, rebuild });
  },
};
