import { readlinkSync } from 'node:fs';
import * as v from 'valibot';
import { hasCode } from './errors.js';
import { readText, unlessMissing } from './files.js';

/** A process that holds something. The start time tells it from a later one that reuses its pid. */
export interface Owner {
  pid: number;
  started: string;
}

export const ownerSchema = v.object({ pid: v.pipe(v.number(), v.integer(), v.minValue(1)), started: v.string() });

function startOf(pid: number): string {
  const fields = readText(`/proc/${pid}/stat`)?.split(') ').at(-1)?.split(' ');
  if (fields === undefined) return '';
  const namespace = unlessMissing(() => readlinkSync('/proc/self/ns/pid'));
  return fields[0] === 'Z' ? 'ended' : `${namespace}:${fields[19]}`;
}

export function thisProcess(): Owner {
  return { pid: process.pid, started: startOf(process.pid) };
}

export function isAlive(owner: Owner): boolean {
  try {
    process.kill(owner.pid, 0);
    return startOf(owner.pid) === owner.started;
  } catch (error) {
    if (hasCode(error, 'ESRCH', 'EPERM')) return false;
    throw error;
  }
}
