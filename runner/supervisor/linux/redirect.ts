import { closeSync, writeSync } from 'node:fs';
import { constants } from 'node:os';
import { thisArchitecture } from './architectures.js';
import { waitForTracee } from './children.js';
import { libc, vectorOf, words } from './libc.js';
import { writeMemory } from './memory.js';
import type { ExecCall, Listener } from './seccomp.js';

export const SHELL = '/bin/sh';

const PTRACE = { detach: 17, getRegisters: 0x4204, setRegisters: 0x4205, seize: 0x4206, interrupt: 0x4207 };
const GENERAL_REGISTERS = 1;
const RED_ZONE = 128n;
const MFD_CLOEXEC = 1;

/** Rewrites a stopped process's registers, so that it repeats its system call as `execve("/bin/sh")`. */
function aimAtShell({ pid, returnAddress }: ExecCall): boolean {
  const { registers: at, syscalls, syscallBytes } = thisArchitecture();
  const registers = new BigUint64Array(at.words);
  const vector = vectorOf(new Uint8Array(registers.buffer));
  if (libc.ptrace(PTRACE.getRegisters, pid, GENERAL_REGISTERS, vector) < 0) return false;
  // 24 bytes only: a vfork child shares its parent's memory, and Go's stacks have little room below them.
  const argv = (registers[at.stack]! - RED_ZONE - 24n) & ~15n;
  const [end, path] = [argv + 8n, argv + 16n];
  if (!writeMemory(pid, argv, Buffer.concat([words([path, 0n]), Buffer.from(`${SHELL}\0`)]))) return false;
  for (const [index, value] of [path, argv, end].entries()) registers[at.arguments[index]!] = value;
  // A signal's handler may run first, and its frame must go below these.
  registers[at.stack] = argv;
  registers[at.number] = BigInt(syscalls.execve);
  registers[at.next] = returnAddress - BigInt(syscallBytes);
  if (at.restart !== undefined) registers[at.restart] = -1n;
  return libc.ptrace(PTRACE.setRegisters, pid, GENERAL_REGISTERS, vector) === 0;
}

function giveScript(listener: Listener, call: ExecCall, script: string): boolean {
  const fd = libc.memfd_create('refusal', MFD_CLOEXEC);
  if (fd < 0) return false;
  writeSync(fd, script, 0);
  const given = listener.replaceStdin(call, fd);
  closeSync(fd);
  return given;
}

/**
 * Fails a held exec, and makes its caller exec a bare shell that reads `script` instead: an errno alone tells a model
 * nothing. False where the caller cannot be traced, as under strace; the errno then stands.
 */
export function redirectToScript(listener: Listener, call: ExecCall, script: string): boolean {
  const traced = libc.ptrace(PTRACE.seize, call.pid, 0, null) === 0;
  const given = traced && giveScript(listener, call, script);
  if (traced) libc.ptrace(PTRACE.interrupt, call.pid, 0, null);
  listener.fail(call, constants.errno.EPERM);
  const stop = traced ? waitForTracee(call.pid) : undefined;
  if (stop === undefined) return false;
  const aimed = given && aimAtShell(call);
  const signalInFlight = stop >> 16 === 0 ? (stop >> 8) & 0xff : 0;
  libc.ptrace(PTRACE.detach, call.pid, 0, BigInt(signalInFlight));
  return aimed;
}
