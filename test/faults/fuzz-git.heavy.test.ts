// The host reads the private git directory, in which an agent can write anything.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SandboxError } from '../../runner/common/errors.js';
import { formatIndex, parseIndex } from '../../runner/git/files/index-file.js';
import { commit, gitWorkspace, repository } from '../git/support.js';
import { writeFiles } from '../support/cli.js';
import { describeEngine } from '../support/engines.js';
import { peakMemory, runArguments, SEED } from './support.js';

const edits = fc.array(
  fc.record({ at: fc.noBias(fc.nat(1 << 16)), cut: fc.nat(3), put: fc.uint8Array({ maxLength: 3 }) }),
  { minLength: 1, maxLength: 4 },
);

function mutate(bytes, changes) {
  return changes.reduce((old, { at, cut, put }) => {
    const start = at % (old.length + 1);
    return Buffer.concat([old.subarray(0, start), put, old.subarray(start + (cut === 3 ? put.length : cut))]);
  }, bytes);
}

test('a damaged index is refused, or comes out as one that reads back the same', async () => {
  const { host, project } = gitWorkspace({ 'a.txt': '', 'dir/b': '', 'dir/c': '' });
  const samples = [2, 3, 4].map((version) => {
    host(`touch n${version}; git add ${version > 2 ? '-N' : ''} .; git update-index --index-version ${version}`);
    return readFileSync(join(project, '.git/index'));
  });
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...samples),
      edits,
      fc.option(fc.noBias(fc.nat(500))),
      async (sample, changes, end) => {
        const entries = await parseIndex(mutate(sample, changes).subarray(0, end ?? undefined), 'sha1').catch(
          (error) => error,
        );
        if (entries instanceof Error) expect(entries).toBeInstanceOf(SandboxError);
        else expect(await parseIndex(await formatIndex(entries, 'sha1'), 'sha1')).toEqual(entries);
      },
    ),
    { seed: SEED, numRuns: 5000 },
  );
});

const NAMES =
  `HEAD index config packed-refs shallow logs logs/HEAD logs/refs/stash refs refs/stash refs/heads refs/heads/main
  refs/heads/side refs/tags/v1 refs/remotes/origin/HEAD MERGE_HEAD ORIG_HEAD rebase-merge rebase-merge/head-name sequencer/todo
  objects/pack objects/pack/pack-1.idx objects/info/alternates modules/m/HEAD modules/m/config worktrees/w/gitdir worktrees/w/HEAD
  lfs/objects index.lock`.split(/\s+/);
const damage = fc.record({
  name: fc.constantFrom(...NAMES),
  how: fc.constantFrom('edit', 'edit', 'edit', 'text', 'text', 'remove', 'directory', 'link'),
  changes: edits,
  text: fc.constantFrom(
    '',
    `${'1'.repeat(40)}\n`,
    `${'2'.repeat(64)}\n`,
    'ref: refs/heads/main\n',
    'ref: refs/heads/x/../y',
    'TREE',
    'BLOB',
    'HEAD',
  ),
});

describeEngine('bwrap', 'whatever is in the private directory', () => {
  const cases = fc.sample(fc.array(fc.noBias(damage), { minLength: 3, maxLength: 8 }), {
    seed: SEED,
    numRuns: Number(process.env.RUNS ?? 12),
  });

  test.each(cases.map((each, at) => [at, each] as const))(
    'the real repository stays sound, in case %i',
    async (_, damages) => {
      const { host, open, root, state, notices } = gitWorkspace();
      const first = host('git branch side; git rev-parse HEAD');
      writeFiles(root, { 'outside/HEAD': 'outside\n' });
      const git = await open();
      const made = await git.inside(
        `${commit('b')}; git tag -am v1 v1; echo s >>b; git stash -q; git rev-parse HEAD^{tree} HEAD:b HEAD`,
      );
      const [TREE, BLOB, HEAD] = made.split('\n').map((id) => `${id}\n`);
      const source = join(state, 'sessions', git.id, 'git/private-0');
      for (const { name, how, changes, text } of damages) {
        const path = join(source, name);
        // No step may go through a link that an earlier one made.
        for (let up = dirname(name); up !== '.'; up = dirname(up))
          if (existsSync(join(source, up)) && !lstatSync(join(source, up)).isDirectory()) rmSync(join(source, up));
        mkdirSync(dirname(path), { recursive: true });
        const old = lstatSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path) : Buffer.from(HEAD);
        rmSync(path, { recursive: true, force: true });
        if (how === 'directory') mkdirSync(join(path, 'below'), { recursive: true });
        else if (how === 'link') symlinkSync(join(root, 'outside'), path);
        else if (how !== 'remove')
          writeFileSync(path, how === 'edit' ? mutate(old, changes) : ({ TREE, BLOB, HEAD }[text] ?? text));
      }
      await git.sync();
      await git.finish();
      const story = `${damages.map(({ name, how, text }) => `${how} ${name} ${how === 'text' ? text : ''}`)}\n${notices.join('\n')}`;
      expect(
        host(
          'git fsck --strict --no-dangling 2>&1 | grep -v ^notice: || :; git status >/dev/null; git log --all >/dev/null',
        ),
        story,
      ).toBe('');
      expect(
        [
          host(`git cat-file -t ${first}; find .git -name '*.lock' -o -name 'tmp_*'`),
          readdirSync(join(root, 'outside')),
        ],
        story,
      ).toEqual(['commit', ['HEAD']]);
      expect(notices.join('\n'), story).not.toMatch(/Cannot read|is not a function|out of range|[\0-\t\v-\x1f]/);
    },
  );
});

describeEngine('bwrap', 'what git allows, and few use', (engine) => {
  test('a commit on a branch whose name is not UTF-8 arrives', async () => {
    const { run, host } = gitWorkspace();
    await run(engine, `git checkout -qb $'caf\\xe9'; ${commit('b')}`);
    expect(host('git log --format=%s; git status -s')).toBe('b\nfirst');
  });

  test('a repository that a group shares stays writable by that group', async () => {
    const { run, host } = gitWorkspace();
    host('git config core.sharedRepository group; chmod -R g+w .git');
    await run(engine, commit('b'));
    expect(host('git log --format=%s; find .git/objects -type d ! -perm -g+w')).toBe('b\nfirst');
  });
});

/** An index in which each entry of 65 bytes stands for a path of 8,000. */
const INDEX_BOMB = `
  const count = 400000, entry = (strip, name) => {
    const head = Buffer.alloc(62, 1); head.writeUInt32BE(0o100644, 24); head.writeUInt16BE(0xfff, 60);
    return Buffer.concat([head, Buffer.from([strip]), Buffer.from(name + '\\0')]);
  };
  const header = Buffer.from('DIRC\\0\\0\\0\\x04....'); header.writeUInt32BE(count, 8);
  const entries = Array.from({ length: count }, (_, at) => entry(at ? 7 : 0, (at ? '' : 'd'.repeat(8000)) + (1e6 + at)));
  require('fs').writeFileSync('.git/index', Buffer.concat([header, ...entries, Buffer.alloc(20)]));`;

describeEngine('bwrap', 'what is cheap to write and costly to read', (engine) => {
  test.each([
    ['an index of long paths', `${process.execPath} bomb.cjs`, 125],
    ['huge files of a rebase', 'mkdir .git/rebase-apply; truncate -s 390M .git/rebase-apply/000{1..3}', 125],
    ['huge refs', 'truncate -s 390M .git/refs/heads/x{1..3} .git/logs/HEAD', 0],
    [
      'refs nested very deep',
      'mkdir -p .git/refs/$(printf "d/%.0s" {1..1900}) .git/modules/$(printf "d/%.0s" {1..100})',
      0,
    ],
    ['a huge config in a new repository', `${repository('x')}; truncate -s 500M x/.git/config`, 0],
  ])('%s neither swells the host nor holds back the rest', async (_, script, status) => {
    const { start, sandbox, host, marker } = gitWorkspace({ 'bomb.cjs': INDEX_BOMB });
    const plant = `${repository('z')}; git -C z config core.fsmonitor 'touch ${marker}'`;
    const { child, done } = start(runArguments(engine, `set -e; ${commit('b')}; ${plant}; ${script}`));
    const peak = await peakMemory(child.pid, done);
    expect(await done).toMatchObject({ status, stderr: expect.not.stringMatching(/tr(y|ies) again/) });
    expect([host('git -C z status >/dev/null; git log --format=%s'), existsSync(marker)]).toEqual(['b\nfirst', false]);
    expect(await sandbox(['ls'])).toMatchObject({ status: 0, stderr: expect.not.stringContaining('importing') });
    expect(peak).toBeLessThan(400);
  });
});
