import { join } from 'node:path';
import { ignoring } from '../common/debug.js';
import { SandboxError } from '../common/errors.js';
import { readText, writeAtomic } from '../common/files.js';
import type { Reporter } from '../common/reporter.js';
import { inTeamImage } from '../common/team.js';
import type { Settings } from '../config/settings.js';
import type { Host } from '../host/host.js';
import { projectDirectory } from '../state/projects.js';
import { bwrapEngine } from './bwrap/engine.js';
import { findEndpoint } from './docker/endpoint.js';
import type { Engine } from './engine.js';

/** The engine, or why it cannot be had. */
async function find(
  host: Host,
  name: 'docker' | 'bwrap',
  project: string,
  reporter: Reporter,
): Promise<Engine | string> {
  if (name === 'bwrap') {
    const engine = bwrapEngine(host, project);
    return engine.missing ?? engine;
  }
  const endpoint = await findEndpoint(host);
  if ('problem' in endpoint) return endpoint.problem;
  // The socket of a daemon that hangs still takes connections.
  const { ANSWER_MS, Connections } = await import('./docker/connections.js');
  const connections = new Connections(endpoint.socket, reporter);
  await connections.whileAnswering(connections.ping(), ANSWER_MS).catch(ignoring('only silence rules a daemon out'));
  if (connections.failure) return connections.failure.message;
  return (await import('./docker/engine.js')).dockerEngine(host, endpoint.socket);
}

/** `auto` takes Docker when a local daemon answers, else bwrap. A project keeps that choice, as it is its toolchain. */
export async function chooseEngine(
  host: Host,
  wanted: Settings['engine'],
  project: string,
  reporter: Reporter,
): Promise<Engine> {
  if (inTeamImage()) return (await import('./compose/engine.js')).composeEngine(host);
  if (wanted !== 'auto') {
    const engine = await find(host, wanted, project, reporter);
    if (typeof engine === 'string') throw new SandboxError(engine);
    return engine;
  }
  const file = join(projectDirectory(project), 'engine');
  const stored = readText(file)?.trim();
  const usual = ['docker', 'bwrap'].find((name) => name === stored);
  const [first, second] = usual === 'bwrap' ? (['bwrap', 'docker'] as const) : (['docker', 'bwrap'] as const);
  const preferred = await find(host, first, project, reporter);
  const engine = typeof preferred === 'string' ? await find(host, second, project, reporter) : preferred;
  if (typeof engine === 'string') {
    throw new SandboxError(
      `there is no engine to run in. Either will do:\n  ${first}: ${preferred}\n  ${second}: ${engine}`,
    );
  }
  if (usual === undefined) writeAtomic(file, `${engine.name}\n`);
  const isSurprise = usual !== undefined || Boolean(host.env.DOCKER_HOST);
  if (engine !== preferred && isSurprise)
    reporter.notice(`using ${second} and its toolchain, not ${first}: ${preferred}`);
  return engine;
}
