import { chmodSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { onFullDisk } from '../common/disk.js';
import { hasCode } from '../common/errors.js';
import { writeAtomic, writeCache } from '../common/files.js';
import { hasFormat } from './format.js';

const FORMAT = 1;
const RESERVE_BYTES = 256 << 10;

/** Where state lives. It may not exist yet. */
export function stateHome(): string {
  const { SANDBOX_HOME, XDG_STATE_HOME } = process.env;
  return resolve(SANDBOX_HOME || join(XDG_STATE_HOME || join(homedir(), '.local/state'), 'sandbox'));
}

/** The state directory whose format this process has checked. */
let checked: string | undefined;

function prepareHome(home: string): void {
  const file = join(home, 'format');
  if (!hasFormat(file, FORMAT)) {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    chmodSync(home, 0o700);
    writeAtomic(file, `${FORMAT}\n`);
  }
  checked = home;
}

/** Gives the room that `keepReserve` holds back to the disk. */
export function spendReserve(): void {
  rmSync(join(stateHome(), 'reserve'), { force: true });
}

/** Holds a little room, since even the commands that free a full disk must write a lock or a record first. */
export function keepReserve(): void {
  const home = stateDirectory();
  if (existsSync(join(home, 'reserve')) || onFullDisk([home]).length > 0) return;
  // Random, so that a file system that compresses holds the room too.
  writeCache(join(home, 'reserve'), process.getBuiltinModule('node:crypto').randomBytes(RESERVE_BYTES));
}

/** A directory of our state, made private on first use. */
export function stateDirectory(...parts: string[]): string {
  const home = stateHome();
  const directory = join(home, ...parts);
  if (home === checked && existsSync(directory)) return directory;
  const make = (): void => {
    prepareHome(home);
    mkdirSync(directory, { recursive: true, mode: 0o700 });
  };
  try {
    make();
  } catch (error) {
    if (!hasCode(error, 'ENOSPC', 'EDQUOT')) throw error;
    spendReserve();
    make();
  }
  return directory;
}
