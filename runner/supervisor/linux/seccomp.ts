import { constants } from 'node:os';
import { thisArchitecture } from './architectures.js';
import { restartCallsOfDash } from './dash.js';
import { compileFilter } from './filter.js';
import { addressOf, errno, libc, must, pointerAt, whenReadableInBursts, words } from './libc.js';

/** An `execve` or `execveat` that the kernel holds for us. Addresses are the caller's. */
export interface ExecCall {
  id: bigint;
  pid: number;
  /** The instruction after the call. */
  returnAddress: bigint;
  /** What a relative path starts from; undefined for the working directory. */
  directoryFd: number | undefined;
  path: number;
  argv: number;
  envp: number;
}

export interface Listener {
  proceed(call: ExecCall): void;
  fail(call: ExecCall, code: number): void;
  /** False once the caller has gone. */
  isWaiting(call: ExecCall): boolean;
  /** Makes one of our files the caller's stdin. */
  replaceStdin(call: ExecCall, fd: number): boolean;
}

const PR_SET_NO_NEW_PRIVS = 38;
const SET_MODE_FILTER = 1;
const FLAGS = { allThreads: 1 | 16, newListener: 8, waitKillable: 32 };
const IOCTL = { receive: 0xc0502100, send: 0xc0182101, isValid: 0x40082102, addFd: 0x40182103, setFlags: 0x40082104 };
const CONTINUE = 1;
const SYNC_WAKE_UP = 1n;
const AT_FDCWD = -100;
const { EINVAL, ENOENT, EINTR } = constants.errno;

function install(denySetuid: boolean): number {
  const architecture = thisArchitecture();
  const filter = compileFilter(architecture, denySetuid);
  const install = (flags: number): number =>
    libc.syscall(
      architecture.syscalls.seccomp,
      SET_MODE_FILTER,
      FLAGS.allThreads | FLAGS.newListener | flags,
      words([BigInt(filter.length / 8), addressOf(filter)]),
    );
  must(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 'dropping new privileges');
  const fd = install(FLAGS.waitKillable);
  // Before Linux 5.19 any signal interrupts a held exec.
  return must(fd < 0 && errno() === EINVAL ? install(0) : fd, 'installing the seccomp filter (Linux 5.9 or later)');
}

/**
 * From here on, no thread or descendant of this process execs until `onExec`'s owner answers.
 * `onExec` returns false when it has left work for the event loop.
 */
export function holdExecs(denySetuid: boolean, onExec: (call: ExecCall) => boolean): Listener {
  const fd = install(denySetuid);
  const { execveat, sigaction } = thisArchitecture().syscalls;
  const notice = Buffer.alloc(80);
  const reply = Buffer.alloc(24);
  // Linux 6.6 can hand the processor straight over. Older ones refuse, and are only slower.
  libc.ioctl(fd, IOCTL.setFlags, SYNC_WAKE_UP);

  function send(request: number, { id }: Pick<ExecCall, 'id'>, ...fields: number[]): boolean {
    reply.fill(0).writeBigUInt64LE(id);
    fields.forEach((field, index) => reply.writeInt32LE(field, 8 + 4 * index));
    let result: number;
    do result = libc.ioctl(fd, request, reply);
    while (result < 0 && errno() === EINTR);
    return result >= 0;
  }

  whenReadableInBursts(fd, () => {
    const result = libc.ioctl(fd, IOCTL.receive, notice.fill(0));
    if (result < 0 && (errno() === ENOENT || errno() === EINTR)) return true;
    must(result, 'receiving an exec');
    const [id, pid, number] = [notice.readBigUInt64LE(0), notice.readUInt32LE(8), notice.readInt32LE(16)];
    if (number === sigaction) {
      restartCallsOfDash(pid, pointerAt(notice, 40));
      return send(IOCTL.send, { id }, 0, 0, 0, CONTINUE);
    }
    const at = number === execveat;
    const first = at ? 40 : 32;
    return onExec({
      id,
      pid,
      returnAddress: notice.readBigUInt64LE(24),
      directoryFd: at && notice.readInt32LE(32) !== AT_FDCWD ? notice.readInt32LE(32) : undefined,
      path: pointerAt(notice, first),
      argv: pointerAt(notice, first + 8),
      envp: pointerAt(notice, first + 16),
    });
  });

  return {
    proceed: (call) => void send(IOCTL.send, call, 0, 0, 0, CONTINUE),
    fail: (call, code) => void send(IOCTL.send, call, 0, 0, -code, 0),
    isWaiting: (call) => send(IOCTL.isValid, call),
    replaceStdin: (call, source) => send(IOCTL.addFd, call, 1, source, 0, 0),
  };
}
