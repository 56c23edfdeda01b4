import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { refuseUnreviewed } from '../../runner/team/file-watch.js';
import { projectDirectory } from '../../runner/state/projects.js';
import { workspace } from '../support/cli.js';

test('a doubt that was stored in format 1 still stops a session', () => {
  vi.stubEnv('SANDBOX_HOME', workspace().state);
  const fixture = join(import.meta.dirname, '../fixtures/team-files-v1.json');
  cpSync(fixture, join(projectDirectory('/workspace'), 'team-files.json'));
  expect(() => refuseUnreviewed('/workspace')).toThrow(/^sandbox\.yaml changed on the host/);
});
