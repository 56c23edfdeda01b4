// Git's settings can name programs: hooks, filters, merge drivers and signers. This decides which of them may run.
import { existsSync } from 'node:fs';
import { basename, isAbsolute, join, resolve } from 'node:path';
import { isWithin } from '../../common/files.js';
import { searchPath, type GitOptions } from './environment.js';
import { sessionCouldWrite } from '../../host/session-written.js';

/** The arguments that list the settings which `restrictPrograms` needs. */
export const LIST_PROGRAMS = [
  'config',
  '-z',
  '--show-origin',
  '--show-scope',
  '--get-regexp',
  '^(hook|filter|merge|gpg|lfs)\\.',
];

export interface Restrictions {
  /** Settings that go over the user's. */
  config: Record<string, string>;
  /** Filters that are switched off. A file that needs one is read and written as it is. */
  withheldFilters: string[];
}

interface Configured {
  key: string;
  value: string;
  /** Whether it stands in a file that no session could have written. */
  isUsers: boolean;
}

/** They read the repository's own directory, and take no program from its files. */
const NEEDS_REPOSITORY = ['git-lfs', 'git-crypt', 'git-annex'];
const PLAIN_WORD = /(?:[\w@%+=:,./-]|'[^']*'|"[^"$`\\]*")+/g;
/** With this, `./strip.sh`, `python -m strip` and `make` find none of the project's files. Git still finds the repository. */
const AWAY_FROM_PROJECT = 'cd / && export GIT_WORK_TREE=/ && ';
/** The project's `.lfsconfig` can name any server, so LFS gets only what is already on this machine. */
const LFS_OFFLINE = { 'lfs.url': 'file:///dev/null', 'lfs.skipDownloadErrors': 'true' };

function parseListing(listing: string, { cwd, trees }: GitOptions): Configured[] {
  return [...listing.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g)].map(
    ([, scope, origin = '', key = '', value = '']) => {
      const file = resolve(cwd, origin.replace(/^file:/, ''));
      // A real git directory lies in the project, but is never writable inside. What it includes may be.
      const isRepositorys =
        (scope === 'local' || scope === 'worktree') && /\/\.git\/(.+\/)?config(\.worktree)?$/.test(file);
      return { key, value, isUsers: isRepositorys || !sessionCouldWrite(file, trees) };
    },
  );
}

/** The program of a command that is only words, none of which names a file that a session could have written. */
function installedProgram(command: string, options: GitOptions): string | undefined {
  if (command.replace(PLAIN_WORD, '').replaceAll(' ', '') !== '') return undefined;
  const [name = '', ...args] = (command.match(PLAIN_WORD) ?? []).map((word) => word.replace(/['"]/g, ''));
  const candidates = name.includes('/') ? [name] : searchPath(options).map((bin) => join(bin, name));
  const program = candidates.find((path) => isAbsolute(path) && existsSync(path));
  const named = args.flatMap((word) => word.split(/[\s=]/)).filter((word) => word !== '' && word !== '.');
  const isSessions = (word: string): boolean =>
    isAbsolute(word)
      ? sessionCouldWrite(resolve(word), options.trees)
      : (options.trees ?? []).some((tree) => isWithin(resolve(tree, word), tree) && existsSync(join(tree, word)));
  if (program === undefined || isSessions(program)) return undefined;
  return NEEDS_REPOSITORY.includes(basename(name)) || !named.some(isSessions) ? name : undefined;
}

/** The command as we may run it, or undefined. */
function safeFilter(
  { value, isUsers }: Configured,
  all: readonly Configured[],
  options: GitOptions,
): string | undefined {
  if (value === '') return value;
  const program = isUsers ? installedProgram(value, options) : undefined;
  if (program === undefined) return undefined;
  if (!NEEDS_REPOSITORY.includes(basename(program))) return AWAY_FROM_PROJECT + value;
  // LFS runs the extensions and transfer agents that its own settings name.
  const isLfsProgram = ({ key }: Configured): boolean => /^lfs\.extension\./.test(key);
  const isSound = (each: Configured): boolean =>
    each.isUsers && (!/\.(clean|smudge)$/.test(each.key) || installedProgram(each.value, options) !== undefined);
  return all.filter(isLfsProgram).every(isSound) ? value : undefined;
}

function restrictFilters(all: readonly Configured[], options: GitOptions, runsFilters: boolean): Restrictions {
  const commands = new Map<string, Map<string, string | undefined>>();
  for (const each of all) {
    const [, name, kind] = /^filter\.(.+)\.(clean|smudge|process)$/s.exec(each.key) ?? [];
    if (name === undefined || kind === undefined) continue;
    const command = runsFilters ? safeFilter(each, all, options) : undefined;
    commands.set(name, (commands.get(name) ?? new Map()).set(kind, command));
  }
  const restrictions: Restrictions = { config: {}, withheldFilters: [] };
  for (const [name, kinds] of commands) {
    const isWithheld = [...kinds.values()].includes(undefined);
    for (const [kind, command] of kinds) restrictions.config[`filter.${name}.${kind}`] = isWithheld ? '' : command!;
    if (isWithheld) restrictions.withheldFilters.push(name);
    // Git would take a file as it is when its filter fails, but a filter that lacks one half passes files that way by design.
    const isWhole = kinds.has('process') || kinds.size === 2;
    if (isWithheld || isWhole) restrictions.config[`filter.${name}.required`] = String(!isWithheld);
  }
  return restrictions;
}

/** `listing` is git's answer to `LIST_PROGRAMS`. In a stranger's repository no filter is the user's own. */
export function restrictPrograms(listing: string, options: GitOptions, { runsFilters = true } = {}): Restrictions {
  const all = parseListing(listing, options);
  const { config, withheldFilters } = restrictFilters(all, options, runsFilters);
  for (const { key, value, isUsers } of all) {
    const hook = /^hook\.(.+)\.(command|event)$/s.exec(key)?.[1];
    if (hook !== undefined) config[`hook.${hook}.enabled`] = 'false';
    // A driver that fails leaves a conflict, which is then resolved in a session, where the driver runs.
    if (/^merge\..+\.driver$/s.test(key)) config[key] = value === 'true' ? value : 'false';
    if (/^gpg\.(.+\.)?(program|defaultkeycommand)$/s.test(key))
      config[key] =
        isUsers && installedProgram(key.endsWith('program') ? `"${value}"` : value, options) ? value : 'false';
    if (/^lfs\.customtransfer\..+\.path$/s.test(key)) config[key] = 'false';
  }
  return { config: { ...config, ...LFS_OFFLINE }, withheldFilters };
}
