import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { withoutCredentials } from './config.js';
import { GitFiles } from './git-files.js';
import type { Mirror } from '../mirror/mirror.js';
import { isObjectId, readHostHead, resolveHead, usesReftable } from './refs.js';

export interface LogEntry {
  id: string;
  name: string;
  email: string;
  date: string;
  message: string;
}

/** Oldest first. A line that git would not have written is passed over. */
export function parseReflog(text: string | undefined): LogEntry[] {
  return (text?.split('\n') ?? []).flatMap((line) => {
    const [, id, name = '', email = '', date = '', message = ''] =
      /^\w+ (\w+) ([^<>\0]*) <([^<>\0]*)> (\d{1,12} [+-]\d{4})(?:\t([^\0]*))?$/.exec(line) ?? [];
    return isObjectId(id) ? [{ id, name, email, date, message }] : [];
  });
}

export function formatReflog(entries: readonly LogEntry[], from?: string): string {
  return entries
    .map(({ id, name, email, date, message }, at) => {
      const previous = entries[at - 1]?.id ?? from ?? '0'.repeat(id.length);
      return `${previous} ${id} ${name} <${email}> ${date}\t${withoutCredentials(message)}\n`;
    })
    .join('');
}

/** With the session's own entries, `git reflog` on the host finds a commit that was made and reset away inside. */
export async function appendReflog(mirror: Mirror, inside: GitFiles, entries: readonly LogEntry[]): Promise<void> {
  const host = GitFiles.trusted(mirror.gitDirectory);
  const head = entries.length > 0 && resolveHead(await readHostHead(mirror), (name) => mirror.refs[name]);
  if (!head || entries.at(-1)?.id !== head || usesReftable(mirror) || !host.stat('logs/HEAD')) return;
  appendFileSync(join(host.path, 'logs/HEAD'), formatReflog(entries, head));
  mirror.reflogBytes = inside.stat('logs/HEAD')?.size ?? 0;
}
