import { once } from 'node:events';
import { connect } from 'node:net';
import { checked } from '../../channel/frames.js';
import { connectLink, type Link } from '../../channel/link.js';
import { hasCode } from '../../common/errors.js';
import { STATUS, type Call } from './calls.js';
import { withSocketPath } from './socket.js';

/** Undefined when nothing listens. */
export async function dial(id: string): Promise<Link | undefined> {
  try {
    return await withSocketPath(id, async (path) => {
      const socket = connect(path);
      await once(socket, 'connect');
      return connectLink(socket);
    });
  } catch (error) {
    // EAGAIN: a suspended session's queue of callers is full.
    if (hasCode(error, 'ENOENT', 'ECONNREFUSED', 'EAGAIN')) return undefined;
    throw error;
  }
}

export async function ask<Request, Reply>(link: Link, call: Call<Request, Reply>, request: Request): Promise<Reply> {
  return checked(call.reply(), await link.call(call.name, request));
}

/** Settles once the session has answered, or does not listen. */
export async function pingSession(id: string): Promise<void> {
  const link = await dial(id);
  if (link) await ask(link, STATUS, undefined).finally(() => link.close());
}
