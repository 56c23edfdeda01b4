import { chmodSync, cpSync, lstatSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { describe, expect, test } from 'vitest';
import { claude } from '../../runner/agents/supported/claude/hook.js';
import { HOOK_AGENTS } from '../../runner/agents/registry.js';
import { withHook, withoutHook } from '../../runner/hooks/target.js';
import { writeFiles } from '../support/cli.js';
import { guardedWorkspace, tree } from './support.js';

const NAMES = HOOK_AGENTS.map(({ name }) => name);
const SETTINGS = '.claude/settings.json';
const MINE = { matcher: 'Bash', hooks: [{ type: 'command', command: 'my-linter' }] };

function withSettings(content) {
  const space = guardedWorkspace();
  writeFiles(space.home, { [SETTINGS]: content });
  const file = join(space.home, SETTINGS);
  const hooks = (...args) => space.sandbox(['hooks', ...args]);
  return { ...space, file, hooks, text: () => readFileSync(file, 'utf8') };
}

test('all twelve install, a second install changes nothing, and uninstall leaves no trace', async () => {
  const { home, sandbox } = guardedWorkspace();
  const before = tree(home);
  expect((await sandbox(['hooks', 'install', ...NAMES])).status).toBe(0);
  const installed = tree(home);
  const states = JSON.parse((await sandbox(['hooks', 'status', '--json'])).stdout).map(({ state }) => state);
  expect(states).toEqual(NAMES.map((name) => (name === 'codex' ? 'inactive' : 'active')));
  expect((await sandbox(['hooks', 'install'])).stderr.match(/already installed/g)).toHaveLength(12);
  expect(tree(home)).toEqual(installed);
  expect((await sandbox(['hooks', 'uninstall'])).status).toBe(0);
  expect(tree(home)).toEqual(before);
});

test('with no name, only the agents on this machine get a hook', async () => {
  const { home, root, sandbox } = guardedWorkspace();
  const env = { PATH: join(root, 'bin') };
  expect(await sandbox(['hooks', 'install'], { env })).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('no agent was found'),
  });
  mkdirSync(join(home, '.cursor'));
  writeFiles(root, { 'bin/qwen': '#!/bin/sh\n' });
  const { stdout } = await sandbox(['hooks', 'install', '--json'], { env });
  expect(JSON.parse(stdout).map(({ agent }) => agent)).toEqual(['cursor', 'qwen']);
});

describe.each(
  Object.entries({
    'an empty file': '',
    'an empty object': '{}',
    'only a comment': '// nothing yet',
    'empty lists': '{\n  "hooks": {\n    "PreToolUse": [\n    ]\n  }\n}\n',
    'one line': JSON.stringify({ model: 'opus', hooks: { PreToolUse: [MINE] } }),
    'a BOM, CRLF and tabs':
      `\uFEFF${JSON.stringify({ é: '😀', hooks: { PreToolUse: [MINE] } }, null, '\t')}`.replaceAll('\n', '\r\n'),
    'comments and trailing commas':
      '{\n    /* a */ "model": "opus", // why\n    "env": { "A": "}" , },\n    // end\n}\n',
    'a comment on the last value': '{\n  "model": "opus" // why\n}',
    'a repeated key': '{ "hooks": {}, "hooks": { "Stop": [] } }',
  }),
)('settings with %s', (_, original) => {
  test('gain the hook after those there, and come back byte for byte', async () => {
    const { hooks, text } = withSettings(original);
    expect((await hooks('install', 'claude')).status).toBe(0);
    const [before = {}, after] = [original, text()].map((each) => parse(each.replace(/^\uFEFF/, '')));
    expect(after.hooks.PreToolUse.pop().hooks[0].command).toContain('sandbox.cjs hook claude');
    expect(after).toEqual({ ...before, hooks: { PreToolUse: [], ...before.hooks } });
    if (original.includes('\r')) expect(text()).not.toMatch(/[^\r]\n| {2}/);
    await hooks('uninstall', 'claude');
    expect(text()).toBe(original);
  });
});

test('with no receipt, cutting the hook out undoes putting it in', () => {
  const other = fc.dictionary(fc.stringMatching(/^[a-g]{1,3}$/), fc.jsonValue({ maxDepth: 2 }), { minKeys: 1 });
  const hooks = fc.constantFrom(undefined, { Stop: [MINE] }, { PreToolUse: [MINE], Stop: [] });
  const comment = fc.constantFrom('', ' // a, b', ' /* ] */');
  fc.assert(
    fc.property(other, hooks, fc.constantFrom('', '  ', '\t'), comment, (rest, mine, indent, note) => {
      const text = JSON.stringify({ hooks: mine, ...rest }, null, indent).replaceAll('\n', `${note}\n`);
      expect(withoutHook(claude.target, withHook(claude, claude.target, text))).toBe(text);
    }),
  );
});

test('uninstall keeps what was changed after the install, even a handler beside ours', async () => {
  const { hooks, text, file } = withSettings('{}');
  await hooks('install', 'claude');
  const edited = { ...JSON.parse(text()), model: 'opus' };
  edited.hooks.PreToolUse[0].hooks.push(MINE.hooks[0]);
  writeFileSync(file, JSON.stringify(edited, null, 2));
  await hooks('uninstall', 'claude');
  edited.hooks.PreToolUse[0].hooks.shift();
  expect(text()).toBe(JSON.stringify(edited, null, 2));
});

test("another copy's hook is replaced, not doubled", async () => {
  const old = { matcher: 'Bash', hooks: [{ type: 'command', command: "node '/o ld/dist/sandbox.cjs' hook claude" }] };
  const { hooks, text, status } = withSettings(JSON.stringify({ hooks: { PreToolUse: [old, MINE] } }));
  expect((await status('claude')).state).toBe('outdated');
  await hooks('install', 'claude');
  expect(JSON.parse(text()).hooks.PreToolUse).toEqual([MINE, expect.anything()]);
  expect((await status('claude')).state).toBe('active');
});

test.each([
  ['{\n  "a": 1\n  "b": 2\n}', 'line 3 is not valid JSON (comma expected)'],
  ['[]', 'not a JSON object'],
  ['{ "hooks": [] }', '"hooks" on line 1 is not an object'],
  ['{ "hooks": { "PreToolUse": {} } }', 'is not a list'],
  [Buffer.from('{"a":"é"}', 'latin1'), 'not UTF-8'],
  [Buffer.from('{}', 'utf16le'), 'not UTF-8'],
])('%j is refused and left alone, and the next agent still gets its hook', async (content, cause) => {
  const { hooks, file, status } = withSettings(content);
  const result = await hooks('install', 'claude', 'qwen');
  expect(result.status).toBe(125);
  expect(result.stderr).toContain(file);
  expect(result.stderr).toContain(cause);
  expect(readFileSync(file)).toEqual(Buffer.from(content));
  expect((await status('qwen')).state).toBe('active');
});

test.each([true, false])('a symlink stays one, and a mode stays (target there: %s)', async (there) => {
  const { hooks, home, file, text } = withSettings('');
  rmSync(file);
  symlinkSync('../dotfiles/claude.json', file);
  writeFiles(home, there ? { 'dotfiles/claude.json': '{ "a": 1 }' } : {});
  if (there) chmodSync(file, 0o664);
  await hooks('install', 'claude');
  expect(text()).toContain('hook claude');
  await hooks('uninstall', 'claude');
  expect(lstatSync(file).isSymbolicLink()).toBe(true);
  rmSync(file);
  expect(tree(home)['dotfiles/claude.json']).toEqual(there ? { mode: 0o100664, text: '{ "a": 1 }' } : undefined);
});

test('--dry-run prints the diff and writes nothing', async () => {
  const { hooks, root, file } = withSettings('{\n  "a": 1\n}\n');
  const before = tree(root);
  const { stdout } = await hooks('install', 'claude', '--dry-run');
  expect(stdout).toContain(`+++ ${file}\n`);
  expect(stdout).toContain('-  "a": 1\n+  "a": 1,\n+  "hooks": {\n');
  expect(tree(root)).toEqual(before);
});

test('installs at once leave one hook, and no key is copied into our state', async () => {
  const { hooks, text, state } = withSettings('{ "env": { "KEY": "hunter2-hunter2" } }');
  await Promise.all([1, 2, 3, 4].map(() => hooks('install', 'claude')));
  expect(text().match(/hook claude/g)).toHaveLength(1);
  expect(JSON.stringify(tree(state))).not.toContain('hunter2');
});

test("a Cline hook of the user's own is neither replaced nor removed", async () => {
  const { home, sandbox } = guardedWorkspace();
  writeFiles(home, { 'Documents/Cline/Hooks/PreToolUse': '#!/bin/sh\necho mine\n' });
  const before = tree(home);
  expect((await sandbox(['hooks', 'install', 'cline'])).stderr).toContain('a script of your own');
  await sandbox(['hooks', 'uninstall', 'cline']);
  expect(tree(home)).toEqual(before);
});

test("Droid's hook goes beside the user's, as a new hooks.json would hide them", async () => {
  const { home, sandbox, status } = guardedWorkspace();
  writeFiles(home, { '.factory/settings.json': JSON.stringify({ hooks: { PreToolUse: [MINE] } }) });
  await sandbox(['hooks', 'install', 'factory']);
  expect(await status('droid')).toMatchObject({ state: 'active', file: join(home, '.factory/settings.json') });
  expect(Object.keys(tree(join(home, '.factory')))).toEqual(['settings.json']);
});

test("status sees a project's switch, and an agent's own directory variable", async () => {
  const { project, root, sandbox } = guardedWorkspace();
  const env = { CLAUDE_CONFIG_DIR: join(root, 'claude') };
  await sandbox(['hooks', 'install', 'claude'], { env });
  writeFiles(project, { '.claude/settings.local.json': '{ "disableAllHooks": true }' });
  expect(JSON.parse((await sandbox(['hooks', 'status', 'claude', '--json'], { env })).stdout)).toMatchObject([
    { state: 'inactive', file: join(root, 'claude/settings.json'), detail: expect.stringContaining(project) },
  ]);
});

test('a receipt of format 1 still gives the old bytes back', async () => {
  const fixture = join(import.meta.dirname, '../fixtures/hooks-v1');
  const { hooks, text, state, file } = withSettings('{}');
  await hooks('install', 'claude');
  const [receipt] = Object.keys(tree(join(state, 'hooks/receipts')));
  cpSync(join(fixture, 'receipt.json'), join(state, 'hooks/receipts', receipt));
  cpSync(join(fixture, 'settings.txt'), file);
  await hooks('uninstall', 'claude');
  expect(text()).toBe('{ "hooks": { } }\n');
});
