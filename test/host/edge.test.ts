import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const RUNNER = join(import.meta.dirname, '../../runner');

function filesWith(pattern) {
  const files = readdirSync(RUNNER, { recursive: true, encoding: 'utf8' }).filter((file) => /\.tsx?$/.test(file));
  const codeOf = (file) => readFileSync(join(RUNNER, file), 'utf8').replace(/^\s*(\/\/|\/?\*).*/gm, '');
  return files.filter((file) => pattern.test(codeOf(file))).sort();
}

test('only a few files ask the process for its environment, home or user', () => {
  expect(filesWith(/process\.(env|gete?[ug]id)\b|\b(homedir|userInfo)\b.*'node:os'|'node:process'|= process;/)).toEqual(
    [
      'common/debug.ts',
      'git/host/environment.ts',
      'host/host.ts',
      // It runs inside, in the agent's own Node programs.
      'network/inside/node-proxy.ts',
      'state/find-project.ts',
      'state/home.ts',
    ],
  );
});

test('the Host is read where a command, a request or a session starts, and passed in', () => {
  const isEntry = (file) => /^(cli|server|sdk)\/|^(index|session\/start|host\/host)\.ts$/.test(file);
  expect(filesWith(/\breadHost\b/).filter((file) => !isEntry(file))).toEqual([
    // These find the user's own files for another tool, far from any entry. Add no more.
    'agents/hook-helpers.ts',
    'agents/supported/gemini/hook.ts',
    'git/mirror/user-config.ts',
    'hooks/target.ts',
  ]);
});
