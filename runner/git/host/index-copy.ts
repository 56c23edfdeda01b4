// Git works on a copy of the index, and the real one is replaced in one step. A kill then leaves no half-written lock.
import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { stateDirectory } from '../../state/home.js';
import { GitFiles, stampOf } from '../files/git-files.js';
import type { HostRepository } from './repository.js';

type Work<T> = (env: { GIT_INDEX_FILE: string }) => Promise<T>;

/** Runs `work` with the environment in which git uses a copy of the index. */
export async function withIndexCopy<T>(host: HostRepository, work: Work<T>): Promise<T> {
  const scratch = mkdtempSync(join(stateDirectory('tmp'), 'index-'));
  try {
    const [modified, content] = [host.files.stat('index')?.mtime, host.files.read('index')];
    // Git reads again each file that is as new as the index, so the copy keeps its time.
    if (content) GitFiles.trusted(scratch).write('index', content, { modified });
    return await work({ GIT_INDEX_FILE: join(scratch, 'index') });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Like `withIndexCopy`, and the copy then becomes the index, unless another git has changed that meanwhile. */
export function editIndex<T>(host: HostRepository, work: Work<T>): Promise<T> {
  const over = stampOf(host.files.stat('index'));
  return withIndexCopy(host, async (env) => {
    const result = await work(env);
    const modified = statSync(env.GIT_INDEX_FILE, { throwIfNoEntry: false })?.mtime;
    if (modified) await host.writeIndex(readFileSync(env.GIT_INDEX_FILE), { over, modified });
    return result;
  });
}
