import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { GitFiles } from '../files/git-files.js';
import { formatReflog, type LogEntry } from '../files/reflog.js';
import { resolveHead } from '../files/refs.js';
import { HostRepository } from '../host/repository.js';
import type { Mirror } from '../mirror/mirror.js';

/** With the session's own entries, `git reflog` on the host finds a commit that was made and reset away inside. */
export async function appendReflog(mirror: Mirror, inside: GitFiles, entries: readonly LogEntry[]): Promise<void> {
  const host = new HostRepository(mirror);
  const head = entries.length > 0 && resolveHead(await host.head(), (name) => mirror.refs[name]);
  if (!head || entries.at(-1)?.id !== head || host.usesReftable || !host.files.stat('logs/HEAD')) return;
  appendFileSync(join(host.gitDirectory, 'logs/HEAD'), formatReflog(entries, head));
  mirror.reflogBytes = inside.stat('logs/HEAD')?.size ?? 0;
}
