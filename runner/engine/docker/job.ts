import { createInterface } from 'node:readline';
import { PassThrough, type Readable } from 'node:stream';
import type Docker from 'dockerode';
import { ignoring } from '../../common/debug.js';
import { SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { attach, ATTACHED } from './attach.js';
import { commonSettings } from './container-spec.js';
import type { Daemon } from './daemon.js';
import { withOwnerLabels } from './leftovers.js';
import { waitFor } from './wait.js';

const SHOWN_LINES = 15;

export function jobFailure(what: string, output: string[]): SandboxError {
  const lines = output.filter((line) => line.trim()).slice(-SHOWN_LINES);
  return new SandboxError(`${what} failed:\n${lines.map((line) => `  ${printable(line)}`).join('\n')}`);
}

/** Makes a container for a chore of our own, and removes it once `work` is done. */
export async function withHelper<T>(
  { api, facts }: Daemon,
  spec: Docker.ContainerCreateOptions,
  work: (container: Docker.Container) => Promise<T>,
): Promise<T> {
  const container = await api.createContainer(
    withOwnerLabels({
      ...ATTACHED,
      User: '0:0',
      Entrypoint: ['/bin/sh'],
      ...spec,
      HostConfig: { ...commonSettings(facts), NetworkMode: 'none', ...spec.HostConfig },
    }),
  );
  try {
    return await work(container);
  } finally {
    await container.remove({ force: true, v: true });
  }
}

interface Job {
  /** How an error names it. */
  what: string;
  input?: Readable;
  onLine?(line: string): void;
}

/** Runs a helper to its end. */
export async function runJob({ connections }: Daemon, container: Docker.Container, job: Job): Promise<void> {
  const output: string[] = [];
  const stderr = new PassThrough();
  const { stream, closed } = await attach(connections, container.id, stderr);
  for (const input of [stream, stderr]) {
    createInterface({ input })
      .on('error', ignoring('the exit status says whether the job failed'))
      .on('line', (line) => {
        job.onLine?.(line);
        if (!/^(?:dl|pm)status:/.test(line)) output.push(line);
      });
  }
  await container.start();
  job.input?.pipe(stream);
  const [status] = await Promise.all([waitFor(connections, container.id, 'not-running'), closed]);
  if (status !== 0) throw jobFailure(job.what, output);
}
