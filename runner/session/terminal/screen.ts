// Lets others join the session's main command, and remembers its recent output for them.
import { PassThrough, Readable, Writable } from 'node:stream';
import type { RunningCommand, Size } from '../../channel/command.js';
import { SandboxError } from '../../common/errors.js';

const RECENT_BYTES = 256 << 10;
/** A viewer this far behind misses output, rather than slow the command down or fill our memory. */
const MAX_BACKLOG_BYTES = 8 << 20;

export class Screen {
  private command: RunningCommand | undefined;
  private readonly viewers = new Set<PassThrough>();
  private chunks: Buffer[] = [];
  private held = 0;

  /** Call after any `pipe` of the command's output, which then still sets its pace. */
  show(command: RunningCommand): void {
    this.command = command;
    for (const output of [command.stdout, command.stderr]) output.on('data', (chunk: Buffer) => this.add(chunk));
    command.stdout.on('close', () => this.viewers.forEach((viewer) => viewer.end()));
  }

  recent(): Buffer {
    const all = Buffer.concat(this.chunks);
    // From the start of a line, so not from the middle of a character or an escape sequence.
    return all.length > RECENT_BYTES ? all.subarray(all.indexOf('\n', -RECENT_BYTES) + 1).subarray(-RECENT_BYTES) : all;
  }

  attach(size: Size | undefined, gone: Promise<unknown>): RunningCommand {
    const { command } = this;
    if (!command) throw new SandboxError('this session has no command to attach to. Use `sandbox exec`.');
    const viewer = new PassThrough();
    viewer.write(this.recent());
    if (command.stdout.closed) viewer.end();
    else this.viewers.add(viewer);
    void gone.then(() => this.viewers.delete(viewer));
    if (size) redraw(command, size);
    return {
      ...command,
      // Leaving does not end the command's input.
      stdin: new Writable({ write: (bytes, _, done) => void command.stdin.write(bytes, () => done()) }),
      stdout: viewer,
      stderr: Readable.from([]),
    };
  }

  private add(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.held += chunk.length;
    while (this.held - this.chunks[0]!.length > RECENT_BYTES) this.held -= this.chunks.shift()!.length;
    for (const viewer of this.viewers) if (viewer.writableLength < MAX_BACKLOG_BYTES) viewer.write(chunk);
  }
}

const REDRAW_MS = 60;

/** A full-screen program draws itself anew when its size changes. */
export function redraw(command: RunningCommand, { columns, rows }: Size): void {
  command.resize({ columns: Math.max(1, columns - 1), rows });
  setTimeout(() => command.resize({ columns, rows }), REDRAW_MS);
}
