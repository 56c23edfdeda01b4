import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { Writable, type Readable } from 'node:stream';
import type { Size } from '../../channel/command.js';
import { ignoring } from '../../common/debug.js';
import { hasCode } from '../../common/errors.js';
import { libc, must } from './libc.js';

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
// The same on x86-64 and arm64.
const [TIOCSWINSZ, TIOCGPTN, TIOCSPTLCK] = [0x5414, 0x80045430, 0x40045431];
const OPEN_FLAGS = constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK;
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

function setSize(master: number, { columns, rows }: Size): void {
  libc.ioctl(master, TIOCSWINSZ, Buffer.from(Uint16Array.of(rows, columns, 0, 0).buffer));
}

/** Unlocks the terminal's other end, and gives its path. */
function unlockSlave(master: number): string {
  const number = Buffer.alloc(4);
  must(libc.ioctl(master, TIOCSPTLCK, number), 'unlocking a terminal');
  must(libc.ioctl(master, TIOCGPTN, number), 'naming a terminal');
  return `/dev/pts/${number.readUInt32LE()}`;
}

export async function openPty(size: Size, echo: boolean): Promise<Pty> {
  const { ReadStream } = await import('node:tty');
  const master = openSync('/dev/ptmx', OPEN_FLAGS);
  const path = unlockSlave(master);
  const slave = openSync(path, OPEN_FLAGS);
  setSize(master, size);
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
    resize(next) {
      if (!output.destroyed) setSize(master, next);
    },
    foregroundGroup: () => (output.destroyed ? -1 : libc.tcgetpgrp(master)),
    release: () => closeSync(slave),
  };
}
