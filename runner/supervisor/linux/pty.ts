import { closeSync, writeSync } from 'node:fs';
import { Writable, type Readable } from 'node:stream';
import type { Size } from '../../channel/command.js';
import { ignoring } from '../../common/debug.js';
import { hasCode } from '../../common/errors.js';
import { closeOnExec, libc } from './libc.js';

/** node-pty's own `spawn` forks on this thread and reaps on another, so only its terminal is used. */
interface NativePty {
  open(columns: number, rows: number): { master: number; slave: number; pty: string };
  resize(master: number, columns: number, rows: number, xPixels: number, yPixels: number): void;
}

export interface Pty {
  path: string;
  master: number;
  input: Writable;
  output: Readable;
  resize(size: Size): void;
  foregroundGroup(): number;
  /** Call once the child has opened `path`. */
  release(): void;
}

const TERMIOS = { bytes: 64, inputFlags: 0, localFlags: 12 };
const [IUTF8, ECHO] = [0x4000, 0x8];
const END_OF_INPUT = Buffer.from([4]);
const FULL_RETRY_MS = 2;

function configure(fd: number, echo: boolean): void {
  const modes = Buffer.alloc(TERMIOS.bytes);
  libc.tcgetattr(fd, modes);
  // Backspace then erases a whole Korean letter, not one byte of it.
  modes.writeUInt32LE(modes.readUInt32LE(TERMIOS.inputFlags) | IUTF8, TERMIOS.inputFlags);
  if (!echo) modes.writeUInt32LE(modes.readUInt32LE(TERMIOS.localFlags) & ~ECHO, TERMIOS.localFlags);
  libc.tcsetattr(fd, 0, modes);
}

export async function openPty({ columns, rows }: Size, echo: boolean): Promise<Pty> {
  const { native } = (await import('node-pty')) as unknown as { native: NativePty };
  const { ReadStream } = await import('node:tty');
  const { master, slave, pty: path } = native.open(columns, rows);
  [master, slave].forEach(closeOnExec);
  configure(slave, echo);
  const output = new ReadStream(master);

  // Node's own writes to a terminal block, which would stop the gate during a long paste.
  function write(bytes: Buffer, done: () => void): void {
    let written = bytes.length;
    try {
      if (!output.destroyed) written = writeSync(master, bytes);
    } catch (error) {
      if (hasCode(error, 'EAGAIN')) written = 0;
      else ignoring('input for a terminal that has closed has no reader')(error);
    }
    if (written === bytes.length) done();
    else setTimeout(write, FULL_RETRY_MS, bytes.subarray(written), done);
  }

  return {
    path,
    master,
    output,
    input: new Writable({ write: (bytes, _, done) => write(bytes, done), final: (done) => write(END_OF_INPUT, done) }),
    resize: (size) => {
      if (!output.destroyed) native.resize(master, size.columns, size.rows, 0, 0);
    },
    foregroundGroup: () => (output.destroyed ? -1 : libc.tcgetpgrp(master)),
    release: () => closeSync(slave),
  };
}
