import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { messageOf, SandboxError } from '../common/errors.js';
import { isWithin } from '../common/files.js';
import { printable } from '../common/text.js';
import type { HookAgent, Target } from '../agents/hook-format.js';
import type { Host } from '../host/host.js';
import { dropReceipt, originalText, readReceipt, writeReceipt } from './receipt.js';
import { hasHook, isBare, isCurrent, targetOf, withHook, withoutHook } from './target.js';
import { followLinks, readUserFile, writeUserFile } from './user-file.js';

/** A change to one file, worked out but not yet made. Undefined text stands for no file. */
export interface Change {
  path: string;
  before: string | undefined;
  after: string | undefined;
  apply(): void;
}

export function isPresent({ env }: Host, agent: HookAgent): boolean {
  const directories = (env.PATH ?? '').split(delimiter).filter(Boolean);
  const onPath = (program: string): boolean => directories.some((directory) => existsSync(join(directory, program)));
  return existsSync(agent.directory()) || agent.programs.some(onPath);
}

/** Runs `work` on the file that the agent reads, and names that file in any error. */
export function withTarget<T>(agent: HookAgent, work: (target: Target, path: string, text?: string) => T): T {
  let path = agent.directory();
  try {
    const target = targetOf(agent);
    path = join(path, target.file);
    return work(target, path, readUserFile(path));
  } catch (error) {
    throw new SandboxError(printable(`${path}: ${messageOf(error)}`));
  }
}

/** The text as it would be had we never touched it. */
function restored(target: Target, path: string, text: string | undefined): string | undefined {
  if (text === undefined || !hasHook(target, text)) return text;
  const receipt = readReceipt(path);
  const original = receipt && originalText(receipt, text);
  if (original !== undefined) return receipt?.madeFile ? undefined : original;
  const rest = withoutHook(target, text);
  return rest !== undefined && receipt?.madeFile && isBare(target, rest) ? undefined : rest;
}

export function planInstall(agent: HookAgent): Change {
  return withTarget(agent, (target, path, before) => {
    const current = isCurrent(agent, target, before);
    const base = restored(target, path, before);
    const after = current && before !== undefined ? before : withHook(agent, target, base);
    const apply = (): void => {
      // A script is written again, in case it has lost its mode.
      if (current && !('source' in target)) return;
      const real = followLinks(path);
      const made = mkdirSync(dirname(real), { recursive: true }) ?? readReceipt(path)?.madeDirectory;
      writeReceipt(path, base, after, made);
      writeUserFile(real, after);
    };
    return { path, before, after, apply };
  });
}

/** Removes a file of ours, and then each directory that we made for it and that is empty again. */
function removeWithDirectories(file: string, top: string | undefined): void {
  rmSync(file);
  for (
    let at = dirname(file);
    top && isWithin(at, followLinks(top)) && readdirSync(at).length === 0;
    at = dirname(at)
  ) {
    rmdirSync(at);
  }
}

export function planUninstall(agent: HookAgent): Change {
  return withTarget(agent, (target, path, before) => {
    const after = restored(target, path, before);
    const apply = (): void => {
      if (after === before) return;
      if (after === undefined) removeWithDirectories(followLinks(path), readReceipt(path)?.madeDirectory);
      else writeUserFile(followLinks(path), after);
      dropReceipt(path);
    };
    return { path, before, after, apply };
  });
}
