import { statSync } from 'node:fs';
import { join } from 'node:path';
import type Docker from 'dockerode';
import * as v from 'valibot';
import { messageOf, SandboxError } from '../../common/errors.js';
import { writeCache } from '../../common/files.js';
import type { Reporter } from '../../common/reporter.js';
import { readCache } from '../../common/stored.js';
import { printable } from '../../common/text.js';
import { stateDirectory } from '../../state/home.js';
import { ANSWER_MS, Connections } from './connections.js';
import { explainSocketError } from './endpoint.js';

/** What about a daemon changes how we run a container on it. */
export interface DaemonFacts {
  product: 'Docker' | 'Podman';
  version: string;
  /** As Node names it. */
  architecture: string;
  rootless: boolean;
  remapsUsers: boolean;
  selinux: boolean;
  cpus: number;
  canLimit: { memory: boolean; cpu: boolean; pids: boolean };
}

const cacheSchema = v.object({
  key: v.string(),
  facts: v.looseObject({
    product: v.picklist(['Docker', 'Podman']),
    version: v.string(),
    architecture: v.string(),
    rootless: v.boolean(),
    remapsUsers: v.boolean(),
    selinux: v.boolean(),
    cpus: v.number(),
    canLimit: v.object({ memory: v.boolean(), cpu: v.boolean(), pids: v.boolean() }),
  }),
});

export interface Daemon {
  api: Docker;
  socket: string;
  connections: Connections;
  facts: DaemonFacts;
}

const FACTS_KEPT_MS = 3_600_000;

export function nodeArchitecture(name: string): string {
  return { x86_64: 'x64', amd64: 'x64', aarch64: 'arm64' }[name] ?? name;
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return statuses.includes((error as { statusCode?: number }).statusCode ?? 0);
}

/** The answer to a request; undefined when the daemon has no such thing. */
export function unlessAbsent<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => (hasStatus(error, 404) ? undefined : Promise.reject(error)));
}

/** Turns a failed request into an error for the user. Faults of our own pass through. */
export function daemonError(error: unknown, socket: string): unknown {
  const { statusCode, code, syscall, address } = error as Record<string, unknown>;
  if (statusCode)
    return new SandboxError(
      `Docker said: ${printable(
        messageOf(error)
          .replace(/^\(HTTP.*? - /, '')
          .trim(),
      )}`,
    );
  const isSocket = (syscall === 'connect' && address === socket) || code === 'ECONNRESET' || code === 'EPIPE';
  return isSocket ? new SandboxError(explainSocketError(error, socket)) : error;
}

export async function askFacts(connections: Connections): Promise<DaemonFacts> {
  const api = await openApi(connections.socket, connections);
  const info = await connections.whileAnswering(api.info(), ANSWER_MS);
  if (info.OSType !== 'linux') throw new SandboxError('the daemon does not run Linux containers. Switch it to them.');
  const has = (option: string): boolean => String(info.SecurityOptions).includes(`name=${option}`);
  const rootless = has('rootless') || info.Rootless === true;
  // Without version 2 of control groups a rootless daemon takes every limit, and applies none.
  const limits = !rootless || (info.CgroupVersion === '2' && info.CgroupDriver === 'systemd');
  const product = 'BuildahVersion' in info ? 'Podman' : 'Docker';
  const can = (flag: unknown): boolean => limits && (product === 'Podman' || flag === true);
  return {
    product,
    version: info.ServerVersion,
    architecture: nodeArchitecture(info.Architecture),
    rootless,
    remapsUsers: has('userns'),
    selinux: has('selinux'),
    cpus: info.NCPU,
    canLimit: { memory: can(info.MemoryLimit), cpu: can(info.CpuCfsQuota), pids: can(info.PidsLimit) },
  };
}

export async function openApi(socket: string, agent?: Connections): Promise<Docker> {
  const { default: Client } = await import('dockerode');
  return new Client({ socketPath: socket, agent } as Docker.DockerOptions);
}

/** Connects. A daemon is slow to describe itself, so its answer is cached for an hour, or until it restarts. */
export async function openDaemon(socket: string, reporter?: Reporter): Promise<Daemon> {
  const connections = new Connections(socket, reporter);
  const api = await openApi(socket, connections);
  const { ino, ctimeMs } = statSync(socket);
  const key = `1 ${socket} ${ino} ${ctimeMs} ${Math.floor(Date.now() / FACTS_KEPT_MS)}`;
  const file = join(stateDirectory('engine'), 'daemon.json');
  const kept = readCache(file, cacheSchema);
  if (kept?.key === key) return { api, socket, connections, facts: kept.facts };
  const facts = await askFacts(connections);
  writeCache(file, JSON.stringify({ key, facts }));
  return { api, socket, connections, facts };
}
