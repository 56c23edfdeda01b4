import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { HostRepository } from '../../runner/git/host/repository.js';
import { gitWorkspace } from './support.js';

const DEAD_DRAFT = `sandbox-a.${process.pid}.00.lock`;

test.each([
  ['names a dead draft of ours', `printf ${DEAD_DRAFT} >.git/index.lock`, false],
  ['is empty, and came with a dead draft', `touch .git/${DEAD_DRAFT} .git/index.lock`, false],
  ['is empty, and came later', `touch .git/${DEAD_DRAFT}; sleep 1.1; touch .git/index.lock`, true],
  ["holds the user's next index", `touch .git/${DEAD_DRAFT}; cp .git/index .git/index.lock`, true],
])('an index lock that %s', async (_, script, stays) => {
  const { host, project } = gitWorkspace();
  host(script);
  await HostRepository.ofCheckout(project).clearAbandoned();
  expect(existsSync(join(project, '.git/index.lock'))).toBe(stays);
});

test("a lock that the user takes just before our git does is the user's", async () => {
  const { project } = gitWorkspace();
  const repository = HostRepository.ofCheckout(project);
  const config = { 'alias.beaten': '!touch .git/refs/heads/x.lock && git branch x' };
  await expect(repository.run(['beaten'], { config, locks: repository.refLocks(['refs/heads/x']) })).rejects.toThrow(
    'File exists',
  );
  expect(existsSync(join(project, '.git/refs/heads/x.lock'))).toBe(true);
});
