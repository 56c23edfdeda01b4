import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BIN } from '../support/cli.js';
import { describeOneEngine } from '../support/engines.js';
import { CLOSING_WORDS } from '../support/mock-model.js';
import { agentWorkspace } from './support.js';

describeOneEngine("Claude Code's screen", (engine) => {
  test('opens straight at its prompt, works with no question, and redraws after one of ours', async () => {
    // A documentation address: only the scripted model, as the host's proxy, would be asked for it.
    const steps = ['echo made > new.txt', 'curl -s http://192.0.2.1/'];
    const { user, model, env, args } = await agentWorkspace(engine, 'claude', steps);
    const options = { cwd: user.project, env: { ...user.env, ...env }, encoding: 'utf8' } as const;
    const tmux = (...words) => execFileSync('tmux', ['-u', '-S', join(user.root, 'tmux'), ...words], options);
    const shows = (words) =>
      expect.poll(() => tmux('capture-pane', '-p'), { timeout: 60_000, interval: 250 }).toMatch(words);
    tmux(
      'new',
      '-d',
      '-x',
      '110',
      '-y',
      '40',
      'sh',
      '-c',
      '"$@"; echo "status $?"; cat',
      'sh',
      process.execPath,
      BIN,
      ...args,
    );
    onTestFinished(() => void tmux('kill-server'));
    const enter = async (words) => {
      tmux('send-keys', '-l', words);
      await shows(new RegExp(`❯\\s${words}`));
      tmux('send-keys', 'Enter');
    };

    await shows('bypass permissions on');
    await enter('go');
    await shows('can receive project data');
    await user.sandbox(['deny', /sandbox deny (\w+)/.exec(tmux('capture-pane', '-p'))[1]]);
    await shows(CLOSING_WORDS);
    expect(model.results[1]).toContain('--allow-host 192.0.2.1');
    expect(readFileSync(join(user.project, 'new.txt'), 'utf8')).toBe('made\n');
    await enter('/exit');
    await shows(/sandbox rollback[^]*status 0/);
  });
});
