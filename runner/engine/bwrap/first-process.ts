// bwrap tells us the host's pid of the container's first process through a file. With a pipe, if we were killed first,
// bwrap would die of SIGPIPE as it wrote, and the process that it had just made would wait for it for ever.
import { closeSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stateDirectory } from '../../state/home.js';

const INFO_BYTES = 1024;
const POLL_MS = 10;

/** A nameless file for `--info-fd`. Its room is taken now, so that a full disk cannot fail bwrap's write either. */
export function openInfo(): number {
  const path = join(stateDirectory('engine'), `info-${process.pid}-${process.hrtime.bigint()}`);
  const info = openSync(path, 'wx+', 0o600);
  try {
    rmSync(path);
    writeSync(info, Buffer.alloc(INFO_BYTES), 0, INFO_BYTES, 0);
    return info;
  } catch (error) {
    closeSync(info);
    throw error;
  }
}

/** Undefined when bwrap ended before it made a process. Closes the file. */
export async function firstProcessOf(info: number, isRunning: () => boolean): Promise<number | undefined> {
  const text = Buffer.alloc(INFO_BYTES);
  let pid: string | undefined;
  while (pid === undefined && isRunning()) {
    await sleep(POLL_MS);
    readSync(info, text, 0, INFO_BYTES, 0);
    pid = /"child-pid": *(\d+)\D/.exec(text.toString())?.[1];
  }
  closeSync(info);
  return pid === undefined ? undefined : Number(pid);
}
