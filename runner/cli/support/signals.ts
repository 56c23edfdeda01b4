import { constants } from 'node:os';
import type { RunningCommand } from '../../channel/command.js';
import { ignoring } from '../../common/debug.js';

/** A command that ignores this many interrupts is ended. */
const MOST_INTERRUPTS = 3;

const ENDING = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const START_UP_GRACE_MS = 5000;

/**
 * Lets a start-up that is interrupted run on for a moment, so that it can release what it has. A second signal ends it
 * at once. The function returned stops this, and gives the exit status if a signal came.
 */
export function deferSignals(): () => number | undefined {
  let caught: NodeJS.Signals | undefined;
  let timer: NodeJS.Timeout | undefined;
  const release = (): void => ENDING.forEach((name) => process.off(name, onSignal));
  function onSignal(name: NodeJS.Signals): void {
    if (caught) {
      release();
      process.kill(process.pid, name);
      return;
    }
    caught = name;
    timer = setTimeout(onSignal, START_UP_GRACE_MS, name);
  }
  for (const name of ENDING) process.on(name, onSignal);
  return () => {
    clearTimeout(timer);
    // Released a turn later, once the caller has its own listeners. With none, a signal on its way would be dropped.
    if (!caught)
      setImmediate(() => {
        release();
        clearTimeout(timer);
      });
    return caught && 128 + constants.signals[caught];
  };
}

/** Passes this process's signals on to a command. `stop` is for those that mean that nobody waits for it any more. */
export function forwardSignals(command: RunningCommand, stop: () => void): void {
  let interrupts = 0;
  process.on('SIGINT', () => (++interrupts > MOST_INTERRUPTS ? stop() : command.signal('SIGINT')));
  // With no handler, SIGUSR1 would open Node's inspector.
  for (const name of ['SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const) process.on(name, () => command.signal(name));
  for (const name of ['SIGTERM', 'SIGHUP'] as const) process.on(name, stop);
  process.stderr.on('error', ignoring('a closed terminal must not keep the last checkpoint from being taken'));
}
