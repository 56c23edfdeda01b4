// `run --detach` starts itself again with no terminal, and stays until that session is up.
import { spawn } from 'node:child_process';
import { EXIT_FAILURE, messageOf } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { readHost } from '../../host/host.js';
import type { LiveSession } from '../../session/live.js';
import { runInSession, type RunOptions } from './foreground.js';
import { say, stderrReporter } from './output.js';

type Message = { notice: string } | { progress: [string, number, number] } | { started: string };

const SIZE_VARIABLE = 'SANDBOX_DETACHED_SIZE';

function startBackground(): Promise<number> {
  const { columns = 120, rows = 40 } = process.stderr;
  const child = spawn(process.execPath, process.argv.slice(1), {
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    env: { ...readHost().env, [SIZE_VARIABLE]: JSON.stringify({ columns: columns || 120, rows: rows || 40 }) },
  });
  const reporter = stderrReporter();
  return new Promise((resolve) => {
    child.on('close', () => resolve(EXIT_FAILURE));
    child.on('message', (message: Message) => {
      if ('notice' in message) return reporter.notice(message.notice);
      if ('progress' in message) return reporter.progress(...message.progress);
      const name = printable(message.started);
      console.log(name);
      say(`running. \`sandbox attach ${name}\` joins it; \`sandbox stop ${name}\` ends it`);
      child.disconnect();
      child.unref();
      resolve(0);
    });
  });
}

async function beBackground(options: RunOptions, size: string): Promise<number> {
  let started: LiveSession | undefined;
  // The parent may have been interrupted.
  const send = (message: Message): void => void process.send?.(message, undefined, undefined, () => {});
  const notice = (line: string): void => (started ? started.saveNotice(line) : send({ notice: line }));
  process.channel?.unref();
  return runInSession(options, {
    size: JSON.parse(size),
    reporter: {
      notice,
      progress: (...progress) => {
        if (!started) send({ progress });
      },
    },
    onStarted(session) {
      started = session;
      send({ started: session.parts.record.name });
    },
  }).catch((error) => {
    notice(messageOf(error));
    return EXIT_FAILURE;
  });
}

export function runDetached(options: RunOptions): Promise<number> {
  const size = readHost().env[SIZE_VARIABLE];
  return size && process.send ? beBackground(options, size) : startBackground();
}
