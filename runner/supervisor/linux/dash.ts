import { setBits } from './memory.js';
import { argumentsOf, readLink } from './processes.js';

/** SA_RESTART, as a byte of the kernel's `struct sigaction` and a bit of that byte. */
const RESTART = { offset: 11, bit: 0x10 };

/** BusyBox's shell is a fork of dash. */
function isDash(pid: number): boolean {
  const program = readLink(`/proc/${pid}/exe`) ?? '';
  if (!program.endsWith('/busybox')) return program.endsWith('/dash');
  const [name = '', applet = ''] = argumentsOf(pid);
  return /\ba?sh$/.test(name.endsWith('busybox') ? applet : name);
}

/**
 * Until the gate has taken an exec, a signal fails it with EINTR unless its handler restarts calls. dash's handler of
 * SIGCHLD does not, which would break `job & exec other`. So we add SA_RESTART to it.
 * That is safe because dash waits in sigsuspend, which the kernel never restarts.
 * `action` is the C library's own copy of what dash is about to set.
 */
export function restartCallsOfDash(pid: number, action: number): void {
  if (action !== 0 && isDash(pid)) setBits(pid, action + RESTART.offset, RESTART.bit);
}
