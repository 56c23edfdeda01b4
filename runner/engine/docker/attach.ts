import { request } from 'node:http';
import { type Duplex, Transform, type Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { ignoring } from '../../common/debug.js';
import { SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { joinStreams } from '../../channel/join-streams.js';
import type { Connections } from './connections.js';

const HEADER_BYTES = 8;
const STDOUT = 1;

/** Splits Docker's frames: stdout passes through, with back-pressure, which dockerode's own splitter lacks. */
export function splitFrames(stderr: Writable): Transform {
  const header = Buffer.alloc(HEADER_BYTES);
  let filled = 0;
  let remaining = 0;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      for (let offset = 0; offset < chunk.length;) {
        if (remaining === 0) {
          const copied = chunk.copy(header, filled, offset);
          offset += copied;
          filled = (filled + copied) % HEADER_BYTES;
          if (filled === 0) remaining = header.readUInt32BE(4);
          continue;
        }
        const part = chunk.subarray(offset, offset + remaining);
        if (header[0] === STDOUT) this.push(part);
        else stderr.write(part);
        offset += part.length;
        remaining -= part.length;
      }
      done();
    },
  });
}

/** What a container needs for `attach`. Its stdin closes when our connection does, also when we are killed. */
export const ATTACHED = { OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true };

export interface Attachment {
  stream: Duplex;
  /** Resolves when the daemon has sent everything. */
  closed: Promise<void>;
}

/** By a plain request: dockerode's `attach` sends its options as a body too, which can end up on stdin. */
export function attach(agent: Connections, container: string, stderr: Writable): Promise<Attachment> {
  const path = `/containers/${container}/attach?stream=1&stdin=1&stdout=1&stderr=1`;
  return new Promise((resolve, reject) => {
    request({
      socketPath: agent.socket,
      path,
      method: 'POST',
      headers: { Connection: 'Upgrade', Upgrade: 'tcp' },
      agent,
    })
      .on('error', reject)
      .on('response', (response) => {
        // Podman sets the container up at this request, so its reasons for not starting one come here.
        const refuse = (said: string): void =>
          reject(new SandboxError(`the daemon would not attach: ${printable(said.trim())}`));
        text(response).then(refuse, reject);
      })
      .on('upgrade', (_response, socket, head) => {
        socket.unshift(head);
        const stdout = socket.pipe(splitFrames(stderr));
        socket.on('error', ignoring('the socket then closes, which ends the stream')).once('close', () => stdout.end());
        const stream = joinStreams(stdout, socket);
        resolve({ stream, closed: new Promise((done) => socket.once('close', () => done())) });
      })
      .end();
  });
}
