import { readdirSync } from 'node:fs';
import { constants } from 'node:os';
import { closeOnExec, libc, must } from './libc.js';

const PR_SET_DUMPABLE = 4;
const SIG_DFL = 0;

/** Puts this process beyond the reach of those that it starts, though they have its uid. */
export function hardenInit(): void {
  // bwrap passes on whatever the user's shell had open, and a descriptor of a directory leads past every mount.
  readdirSync('/proc/self/fd').map(Number).forEach(closeOnExec);
  // Unless we are undumpable, our children could open the channel through /proc, or write to our memory.
  must(libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), 'hiding the supervisor');
  // The kernel drops a signal to PID 1 that has no handler. Node's would end us, or open its inspector.
  for (const name of ['SIGINT', 'SIGTERM', 'SIGUSR1', 'SIGSEGV'] as const)
    libc.signal(constants.signals[name], SIG_DFL);
}

/** The kernel then kills all else in the container. `process.exit` would wait for a thread that is in a spawn. */
export function exitNow(status: number): void {
  libc._exit(status);
}

/** A negative pid is a process group. One that has gone is no error. */
export function sendSignal(pid: number, name: NodeJS.Signals): void {
  libc.kill(pid, constants.signals[name]);
}
