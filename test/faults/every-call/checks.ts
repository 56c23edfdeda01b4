// What must hold after any fault, read with git and the file system, and none of the product's code.
import { deepStrictEqual } from 'node:assert';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { inventory } from '../../snapshot/support.js';
import { namesIn } from './scratch.js';

/** The first line of the error is the cause by which failures are grouped. */
export function same(what, actual, expected) {
  try {
    deepStrictEqual(actual, expected);
  } catch (error) {
    throw new Error(`${what}: not as expected\n${error.message}`);
  }
}

export function succeeded({ status, stdout, stderr }) {
  if (status !== 0) throw new Error(`exit ${status}: ${(stderr || stdout).trim()}`);
}

export function spokePlainly({ status, stdout, stderr }) {
  const output = stderr + stdout;
  if (status === 124) throw new Error(`it hung\n${output}`);
  if (/^\s+at .*:\d+:\d+\)?$/m.test(output)) throw new Error(`a stack trace\n${output}`);
  if (output.includes('ENOENT')) throw new Error(`a raw ENOENT\n${output}`);
  if (status !== 0 && status !== 137 && output === '') throw new Error(`exit ${status} without a word`);
}

/** A store is one from when its `format` is there. */
const eachStore = (script) => `for store in "$SANDBOX_HOME"/projects/*/snapshots; do
  if [ -s "$store/format" ]; then ${script}; fi
done`;

export async function fsck(p) {
  const flags = '--strict --no-dangling --no-progress';
  const output = await p.sh(`exec 2>&1; set +e
    git fsck ${flags} 2>&1 | sed 's/^/fsck of the project: /'
    ${eachStore(`git --git-dir="$store" fsck ${flags} 2>&1 | sed 's/^/fsck of the store: /'`)}`);
  const complaints = output.split('\n').filter((line) => line !== '' && !line.includes(': notice: '));
  if (complaints.length > 0) throw new Error(complaints.join('\n'));
}

/** Whether some checkpoint has a file of this one line. */
export async function isStored(p, line) {
  const listing = await p.sh(`echo '${line}' | git hash-object --stdin
    ${eachStore('git --git-dir="$store" rev-list --objects --all')}`);
  const [blob, ...stored] = listing.split('\n');
  return stored.some((entry) => entry.startsWith(blob));
}

/** Git never looks at a file with "sandbox-" in its name, which is one of our own drafts. */
export function noLocks(p) {
  const names = readdirSync(p.path('.git'), { recursive: true, encoding: 'utf8' });
  const locks = names.filter((name) => name.endsWith('.lock') && !basename(name).includes('sandbox-'));
  if (locks.length > 0) throw new Error(`a lock is left in .git: ${locks.sort().join('\n')}`);
}

/** Each file outside `.git`, with its text. */
export function filesIn(directory) {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(directory, join(entry.parentPath, entry.name)))
    .filter((name) => name.split('/')[0] !== '.git');
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(directory, name), 'utf8')]));
}

/** Each file of a commit, with its text. */
export async function filesAt(p, revision) {
  const files = {};
  for (const line of (await p.sh(`git grep -z '' ${revision}`)).split('\n')) {
    const [name, content] = line.slice(revision.length + 1).split('\0');
    files[name] = `${files[name] ?? ''}${content}\n`;
  }
  return files;
}

/** HEAD, the user's refs, the stash and the index. */
export const gitState = (p) =>
  p.sh(`git symbolic-ref HEAD; git for-each-ref refs/heads refs/tags
    git stash list --format='%H %gs'; git ls-files --stage`);

export const stateOf = async (p) => ({ files: inventory(p.project), git: await gitState(p) });

export async function expectRollbackTo(p, state, flags = []) {
  await p.sandbox(['rollback', '--yes', ...flags]);
  same(`the project after ${['rollback', ...flags].join(' ')}`, await stateOf(p), state);
}

export const statusOf = (p, cwd = p.project) => p.sh('git --no-optional-locks status --short', cwd);

export const sessionsOf = (p) => namesIn(join(p.state, 'sessions'));

export function worktreePath(p, name) {
  const [key] = namesIn(join(p.state, 'worktrees'));
  return join(p.state, 'worktrees', key, name);
}
