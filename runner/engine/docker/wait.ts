import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { ignoring } from '../../common/debug.js';
import type { Connections } from './connections.js';

/**
 * A container's exit status, once it meets the condition; 0 if it is already gone. By a plain request: the daemon
 * sends its headers at once, and dockerode never hears of a connection that breaks after them.
 */
export async function waitFor(
  agent: Connections,
  container: string,
  condition: 'removed' | 'not-running',
): Promise<number> {
  const path = `/containers/${container}/wait?condition=${condition}`;
  const sent = request({ socketPath: agent.socket, path, method: 'POST', agent }).on(
    'error',
    ignoring('the wait for the response or its body fails too'),
  );
  const [response] = (await once(sent.end(), 'response')) as [IncomingMessage];
  const { statusCode } = response;
  const { StatusCode, message } = (await json(response)) as { StatusCode: number; message?: string };
  if (statusCode === 200) return StatusCode;
  if (statusCode === 404 && condition === 'removed') return 0;
  throw Object.assign(new Error(message), { statusCode });
}
