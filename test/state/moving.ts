import { execFileSync } from 'node:child_process';
import { readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { workspace } from '../support/cli.js';

export function setUp(options = {}) {
  const w = workspace({ 'a.txt': 'one\n', 'b.txt': 'two\n', '.gitignore': '.env\n', '.env': 'KEY=hidden\n' }, options);
  const moved = join(w.home, 'moved');
  const sh = (script, cwd) =>
    execFileSync('bash', ['-ec', script], { cwd, env: w.env, encoding: 'utf8', stdio: 'pipe' });
  const ok = async (args, cwd = moved) => {
    const result = await w.sandbox(args, { cwd });
    expect(result.status, result.stderr).toBe(0);
    return result;
  };
  const inside = (script, cwd = w.project, ...flags) =>
    ok(['run', '--engine', 'bwrap', ...flags, '--', 'bash', '-ec', script], cwd);
  const states = () => readdirSync(join(w.state, 'projects')).map((key) => join(w.state, 'projects', key));
  /** As the first release left it. */
  const forgetIdentities = () => states().forEach((state) => rmSync(join(state, 'place.json'), { force: true }));
  return { ...w, moved, sh, ok, inside, states, forgetIdentities, move: () => renameSync(w.project, moved) };
}
