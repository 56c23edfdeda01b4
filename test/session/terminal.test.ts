import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { describeEachEngine, describeEngine, describeOneEngine } from '../support/engines.js';
import { DROPDB, ran } from '../support/stand-ins.js';
import { terminal, until } from '../support/terminal.js';

async function inside(engine, files = {}) {
  const place = workspace(files);
  const screen = terminal(place);
  screen.type(`stty -g > ../before; sandbox run --engine ${engine} -e PS1='in''side> ' -- bash --norc\r`);
  await screen.sees('inside> ');
  screen.type('PATH=$PWD/bin:$PATH\r');
  await screen.sees('inside> ');
  const isSane = async () => {
    screen.type('stty -g | cmp - ../before; echo "differs=$?"\r');
    await screen.sees('differs=0');
  };
  return { ...place, ...screen, isSane };
}

const answer = async (screen, keys) => {
  const shown = await screen.sees('then Enter: ');
  // Keys that come just after a question are dropped.
  await sleep(900);
  screen.type(keys);
  return shown;
};

describeEachEngine('a terminal', (engine) => {
  test('has its size, follows a resize, takes Ctrl-C, and is left sane', async () => {
    const screen = await inside(engine);
    screen.type('stty size\r');
    await screen.sees('40 100');
    screen.pty.resize(77, 33);
    screen.type(`until [ "$(stty size)" = "33 77" ]; do sleep 0.1; done; (echo re""sized; exec sleep 600)\r`);
    await screen.sees('resized');
    screen.type('\x03');
    await screen.sees('inside> ');
    screen.type(`printf '\\e[?1049h\\e[?25l\\e[?1003h'; kill -9 $$\r`);
    const left = await screen.sees('host> ');
    for (const undone of ['\x1b[?1049l', '\x1b[?25h', '\x1b[?1003l']) expect(left).toContain(undone);
    await screen.isSane();
  });

  test('suspends at Ctrl-Z, and resumes at fg', async () => {
    const screen = terminal(workspace());
    screen.type(`sandbox run --engine ${engine} -- sh -c 'echo re""ady; read a; echo "got $a"; exit 5'\r`);
    await screen.sees('ready');
    screen.type('\x1a');
    await screen.sees('Stopped');
    screen.type('fg; echo "status $?"\r');
    await screen.takenByJob();
    screen.type('more\r');
    await screen.sees('got more');
    expect(await screen.sees('status 5')).not.toContain('Stopped');
  });
});

describeOneEngine('a terminal', (engine) => {
  test('asks about a review, and only a fresh answer counts', async () => {
    const screen = await inside(engine, { ...DROPDB, Makefile: 'all:\n\t@dropdb "$$(printf "a\\033[2Jb")"\n' });
    screen.type('make; echo "status $?"\r');
    await screen.sees('\x07sandbox: A command needs your approval');
    screen.type('o\r');
    const shown = await answer(screen, 'd\r');
    expect(shown).toContain(`dropdb 'a\\x1b[2Jb'`);
    expect(shown).toMatch(new RegExp(`In: +${screen.project}[^]*Run by:[^]*make[^]*bash --norc[^]*Why:`));
    await screen.sees('said no');
    await screen.sees('status 2');
    expect(ran(screen.project)).toBe('');

    screen.type('dropdb x; dropdb x; echo "status $?"\r');
    await answer(screen, 's\r');
    await screen.sees('status 0');
    expect(ran(screen.project)).toBe('x\nx\n');
  });
});

describeEngine('bwrap', 'a terminal', (engine) => {
  test('never passes a clipboard read, however it is split or wrapped', async () => {
    const screen = await inside(engine, {
      read: String.raw`#!/bin/bash
        printf '\e]52;c;?\a'; printf '\e]5'; sleep 0.1; printf '2;c;?\e'; sleep 0.1; printf '\\'
        printf '\ePtmux;\e\e]52;c;?\a\e\\ \e]5522;type=read\e\\ \e[31mred\e[0m end'`,
    });
    screen.type('./read\r');
    const passed = await screen.sees(' end');
    expect(passed).toContain('\x1b[31mred');
    expect(passed).not.toMatch(/\x1b[\]P]/);
  });

  test('takes a long paste, and adds no carriage return of its own', async () => {
    const screen = await inside(engine);
    screen.type(`stty raw -echo; printf 'a\\nb'; head -c 300000 | wc -c; stty sane\r`);
    await screen.sees('a\nb');
    screen.type('x'.repeat(300_000));
    await screen.sees('300000\n');
  });

  test('is left sane, with the last checkpoint taken, when the supervisor dies or the window closes', async () => {
    const screen = await inside(engine);
    const below = (pid) => execFileSync('pgrep', ['-P', pid], { encoding: 'utf8' }).trim().split('\n');
    const supervisor = below(below(below(String(screen.pty.pid))[0])[0]).at(-1);
    process.kill(Number(supervisor), 'SIGKILL');
    await screen.sees('the container ended');
    await screen.isSane();

    screen.type(`sandbox run --engine ${engine} -- sh -c 'echo x > made; echo re""ady; sleep 600'\r`);
    await screen.sees('ready');
    screen.pty.destroy();
    await until(async () =>
      expect(JSON.parse((await screen.sandbox(['ls', '--json'])).stdout)[0].state).toBe('exited'),
    );
  });

  test('is the input of a command whose output is piped', async () => {
    const screen = terminal(workspace());
    screen.type(
      `sandbox run --engine ${engine} -- sh -c 'test -t 0 && ! test -t 1 && echo re""ady >&2 && cat' | tr a-z A-Z\r`,
    );
    await screen.sees('ready');
    screen.type('typed\r\x04');
    await screen.sees('TYPED');
    await screen.sees('host> ');
  });

  test('attaches with recent output, and leaves the session running', async () => {
    const place = workspace();
    await place.sandbox([
      'run',
      '--engine',
      engine,
      '-d',
      '--name',
      'a',
      '--',
      'sh',
      '-c',
      'echo early; head -2; exit 4',
    ]);
    const screen = terminal(place);
    screen.type('sandbox attach a\r');
    await screen.sees('early');
    screen.type('one\r');
    await screen.sees('one');
    screen.type('\x1d');
    await screen.sees('left a running');
    screen.type('sandbox attach a; echo "status $?"\r');
    await screen.sees('early');
    screen.type('two\r');
    await screen.sees('status 4');
  });
});
