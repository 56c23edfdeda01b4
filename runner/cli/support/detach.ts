// `run --detach` starts itself again with no terminal, and stays until that session is up.
import { spawn } from 'node:child_process';
import { ignoring, isDebugging } from '../../common/debug.js';
import { EXIT_FAILURE, messageOf } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { readHost } from '../../host/host.js';
import type { SessionState } from '../../session/api/interface.js';
import { DebugFile } from '../../session/detached.js';
import type { LiveSession } from '../../session/live.js';
import { runInSession, type RunOptions } from './foreground.js';
import { say, stderrReporter } from './output.js';

type Message =
  { notice: string } | { progress: [string, number, number] } | { started: Pick<SessionState, 'id' | 'name'> };

const SIZE_VARIABLE = 'SANDBOX_DETACHED_SIZE';

function startBackground(): Promise<number> {
  const { columns = 120, rows = 40 } = process.stderr;
  const debugFile = isDebugging ? new DebugFile() : undefined;
  const child = spawn(process.execPath, process.argv.slice(1), {
    detached: true,
    stdio: ['ignore', 'ignore', debugFile?.fd ?? 'ignore', 'ipc'],
    env: { ...readHost().env, [SIZE_VARIABLE]: JSON.stringify({ columns: columns || 120, rows: rows || 40 }) },
  });
  const reporter = stderrReporter();
  return new Promise((resolve) => {
    child.on('close', () => {
      if (debugFile) process.stderr.write(debugFile.discard());
      resolve(EXIT_FAILURE);
    });
    child.on('message', (message: Message) => {
      if ('notice' in message) return reporter.notice(message.notice);
      if ('progress' in message) return reporter.progress(...message.progress);
      const name = printable(message.started.name);
      console.log(name);
      say(`running. \`sandbox attach ${name}\` joins it; \`sandbox stop ${name}\` ends it`);
      if (debugFile) say(`its debug lines go to ${printable(debugFile.moveToSession(message.started.id))}`);
      child.disconnect();
      child.unref();
      resolve(0);
    });
  });
}

async function beBackground(options: RunOptions, size: string): Promise<number> {
  let started: LiveSession | undefined;
  const onSent = (error: Error | null): void => {
    if (error) ignoring('the command that started us may have been interrupted')(error);
  };
  const send = (message: Message): void => void process.send?.(message, undefined, undefined, onSent);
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
      const { id, name } = session.parts.record;
      send({ started: { id, name } });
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
