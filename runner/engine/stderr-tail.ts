import { Writable } from 'node:stream';

const KEPT_BYTES = 4096;

/** Keeps the end of what a container writes to stderr, however much that is. */
export function stderrTail(): { sink: Writable; text(): string } {
  let kept = Buffer.alloc(0);
  const sink = new Writable({
    write(chunk: Buffer, _encoding, done) {
      kept = Buffer.concat([kept, chunk]).subarray(-KEPT_BYTES);
      done();
    },
  });
  return { sink, text: () => kept.toString().trim() };
}
