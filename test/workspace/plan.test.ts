import { expect, test } from 'vitest';
import { bind } from '../../runner/common/mount.js';
import { workspaceOf } from '../../runner/state/workspace.js';
import { planMounts } from '../../runner/workspace/plan.js';
import { workspace, writeFiles } from '../support/cli.js';

const PROJECT = '/home/me/app';
const NOTHING = { readOnly: [], pinned: [], covers: [], userMounts: [], needs: [] };

/** The binds of a plan, each as "target source access". */
function binds(input) {
  const roots = { hostPath: PROJECT, insidePath: PROJECT };
  const places = { workspace: roots, home: '/home/me', privateHome: '/state/home', state: '/state' };
  return planMounts({ ...places, ...NOTHING, ...input }).flatMap((mount) =>
    mount.kind === 'bind' ? `${mount.target} ${mount.source} ${mount.writable ? 'rw' : 'ro'}` : [],
  );
}

test('parents come first, a cover wins its path, and nothing replaces the home or the workspace', () => {
  const needs = [bind('/x', `${PROJECT}/a/b`), bind('/x', `${PROJECT}/.env`), bind('/x', '/home/me')];
  const covers = [{ path: '.env', source: '/state/mask' }];
  expect(binds({ needs, covers, pinned: ['a'], userMounts: [PROJECT] })).toEqual([
    '/home/me /state/home rw',
    `${PROJECT} ${PROJECT} rw`,
    `${PROJECT}/a ${PROJECT}/a rw`,
    `${PROJECT}/.env /state/mask ro`,
    `${PROJECT}/a/b /x ro`,
  ]);
});

test('what is read-only stays so whoever mounts it again, but a copy of ours in it can be written', () => {
  const again = bind(`${PROJECT}/.husky/team`, `${PROJECT}/.husky/team`, { writable: true });
  const copy = bind('/state/copy', `${PROJECT}/.husky/_`, { writable: true });
  expect(binds({ readOnly: ['.husky'], pinned: ['.husky/lib'], needs: [again, copy] }).slice(2)).toEqual([
    `${PROJECT}/.husky ${PROJECT}/.husky ro`,
    `${PROJECT}/.husky/lib ${PROJECT}/.husky/lib ro`,
    `${PROJECT}/.husky/team ${PROJECT}/.husky/team ro`,
    `${PROJECT}/.husky/_ /state/copy rw`,
  ]);
});

test('hooks that are a repository of their own are read-only, and another nested one is not', async () => {
  const space = workspace();
  const repositories = ['.githooks', '.husky/shared', 'lib'];
  for (const path of repositories) {
    writeFiles(space.project, { [`${path}/file`]: 'old\n' });
    space.git('init', '-q', path);
  }
  const ran = await space.run('bwrap', `for d in ${repositories.join(' ')}; do echo new >$d/file; cat $d/file; done`);
  expect(ran.stdout).toBe('old\nold\nnew\n');
});

test("a worktree has its own roots, and its checkout's key", () => {
  const { key } = workspaceOf({ project: PROJECT });
  expect(workspaceOf({ project: '/state/w', worktree: { name: 'w', checkout: PROJECT } })).toEqual({
    hostPath: '/state/w',
    insidePath: '/state/w',
    checkout: PROJECT,
    key,
  });
  expect(workspaceOf({ project: '/state/w' }).key).not.toBe(key);
});
