import { readlinkSync } from 'node:fs';
import * as v from 'valibot';
import { hasCode } from '../errors.js';
import { readText, unlessMissing } from '../files.js';

/** A process that holds something. The start time tells it from a later one that reuses its pid. */
export interface Owner {
  pid: number;
  started: string;
}

export const ownerSchema = v.object({
  pid: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(2 ** 31 - 1)),
  started: v.string(),
});

function statusOf(pid: number): string[] | undefined {
  return readText(`/proc/${pid}/stat`)?.split(') ').at(-1)?.split(' ');
}

function startOf(pid: number): string {
  const fields = statusOf(pid);
  if (fields === undefined) return '';
  const namespace = unlessMissing(() => readlinkSync('/proc/self/ns/pid'));
  return fields[0] === 'Z' ? 'ended' : `${namespace}:${fields[19]}`;
}

export function thisProcess(): Owner {
  return { pid: process.pid, started: startOf(process.pid) };
}

let mark: string | undefined;

/** This process, as a part of a file's name, so that what it leaves when it is killed can be told. */
export function markOfThisProcess(): string {
  mark ??= `${process.pid}.${Buffer.from(startOf(process.pid)).toString('hex')}`;
  return mark;
}

export function isMarkAlive(text: string): boolean {
  const [pid, started = ''] = text.split('.');
  return isAlive({ pid: Number(pid), started: Buffer.from(started, 'hex').toString() });
}

/** Whether a signal has stopped it, as Ctrl-Z does. */
export function isSuspended({ pid }: Owner): boolean {
  if (process.platform === 'linux') return statusOf(pid)?.[0] === 'T';
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  return /^\s*T/.test(spawnSync('/bin/ps', ['-o', 'state=', '-p', String(pid)], { encoding: 'utf8' }).stdout ?? '');
}

export function isAlive(owner: Owner): boolean {
  if (!v.is(ownerSchema, owner)) return false;
  try {
    process.kill(owner.pid, 0);
    return startOf(owner.pid) === owner.started;
  } catch (error) {
    if (hasCode(error, 'ESRCH', 'EPERM')) return false;
    throw error;
  }
}
