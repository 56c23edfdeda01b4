// What `sandbox login` keeps, in `logins/AGENT.json`. No container mounts it.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { writeAtomic } from '../common/files.js';
import { Damage, parseStored, readOrRefuse } from '../common/stored.js';
import { withLock } from '../common/processes/lock.js';
import { stateDirectory } from '../state/home.js';

const VERSION = 1;

export interface Login {
  /** Keys, by the variable that each stands for. */
  keys?: Record<string, string>;
  /** The text of the agent's own credentials file. */
  account?: string;
}

const fileOf = (agent: string): string => join(stateDirectory('logins'), `${agent}.json`);

const loginSchema = v.object({
  version: v.literal(VERSION),
  keys: v.optional(v.record(v.string(), v.string())),
  account: v.optional(v.pipe(v.string(), v.check(isJsonObject))),
});

function isJsonObject(text: string): boolean {
  return !(parseStored('', text, v.object({})) instanceof Damage);
}

export function readLogin(agent: string): Login | undefined {
  return readOrRefuse(fileOf(agent), loginSchema, `Run \`sandbox login ${agent}\` again.`);
}

export function saveLogin(agent: string, login: Login): void {
  writeAtomic(fileOf(agent), JSON.stringify({ version: VERSION, ...login }));
}

/** Whether there was one. */
export function forgetLogin(agent: string): boolean {
  const existed = existsSync(fileOf(agent));
  rmSync(fileOf(agent), { force: true });
  return existed;
}

export function withLoginLock<T>(agent: string, work: () => T | Promise<T>): Promise<T> {
  return withLock(`${fileOf(agent)}.lock`, work);
}
