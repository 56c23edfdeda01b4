import { Duplex, type Readable, type Writable } from 'node:stream';
import { ignoring } from '../common/debug.js';

/**
 * A container's stdout and stdin as one stream. However the container ends, the reader sees a plain end of input.
 * `Container.ended` says why.
 */
export function joinStreams(stdout: Readable, stdin: Writable): Duplex {
  const joined = new Duplex({
    read: () => void stdout.resume(),
    writev(chunks, done) {
      const last = chunks.length - 1;
      stdin.cork();
      chunks.forEach(({ chunk }, index) => stdin.write(chunk, index === last ? () => done() : undefined));
      stdin.uncork();
    },
    final(done) {
      stdin.end();
      done();
    },
    destroy(error, done) {
      stdin.destroy();
      stdout.destroy();
      done(error);
    },
  });
  stdin.on('error', ignoring('the engine says why a container has ended'));
  stdout.on('error', ignoring('the engine says why a container has ended'));
  stdout.on('data', (chunk) => {
    if (!joined.push(chunk)) stdout.pause();
  });
  stdout.once('close', () => joined.push(null));
  return joined;
}
