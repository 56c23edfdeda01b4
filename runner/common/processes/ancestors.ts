import { existsSync, readFileSync } from 'node:fs';

const procFile = (pid: number, name: string): string =>
  existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/${name}`, 'utf8') : '';

/** Our parent, its parent and so on. Empty where there is no /proc. */
export function ancestors(): { pid: number; argv: string[] }[] {
  const line = [];
  for (let pid = process.ppid; pid > 0; pid = Number(/^PPid:\s*(\d+)/m.exec(procFile(pid, 'status'))?.[1])) {
    line.push({ pid, argv: procFile(pid, 'cmdline').split('\0') });
  }
  return existsSync('/proc/self') ? line : [];
}
