import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { joinStreams } from '../channel/join-streams.js';
import { SandboxError } from '../common/errors.js';
import { exitNow } from '../supervisor/linux/init.js';
import { Supervisor } from '../supervisor/supervise.js';
import type { Main } from './support/define-verb.js';

function stdio(): Duplex {
  return joinStreams(new Socket({ fd: 0, writable: false }), new Socket({ fd: 1, readable: false }));
}

export const main: Main = async ([mode]) => {
  if (process.pid !== 1)
    throw new SandboxError('`supervise` runs only as the first process of a container, with no init.');
  if (mode === '--compose') await (await import('../team/dev/serve.js')).serveSessions();
  else await new Supervisor().serve(stdio());
  exitNow(0);
  return 0;
};
