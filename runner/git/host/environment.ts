// The environment of every git that we start: no hook, no transport, and nothing inherited that redirects it.
import { delimiter } from 'node:path';
import { trustedDirectories } from '../../host/programs.js';

export interface GitOptions {
  cwd: string;
  /** Names the repository outright, so that git does not search for one from `cwd`. */
  gitDirectory?: string;
  /** Trees that a session may have written, beside those that our state knows of. */
  trees?: readonly string[];
  /** Settings for this run only. */
  config?: Record<string, string>;
  env?: Record<string, string>;
  input?: string | Uint8Array;
  /** Out of reach of Ctrl-C, a hang-up, or a kill of our process group. */
  sheltered?: boolean;
}

const FIXED_CONFIG = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.alternateRefsCommand': 'true',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'submodule.recurse': 'false',
  'log.showSignature': 'false',
  // By default git flushes neither loose objects nor refs, and we delete our own copy once it has them.
  'core.fsync': 'objects,reference,pack-metadata',
};

const FIXED_ENV = {
  LC_ALL: 'C',
  // No transport at all, or a partial clone would fetch any object that an agent names.
  GIT_ALLOW_PROTOCOL: '',
  GIT_NO_LAZY_FETCH: '1',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_TERMINAL_PROMPT: '0',
  GIT_EDITOR: ':',
};

/** Git's other variables redirect it to another repository, index or program: a hook that calls us has them set. */
const KEPT_GIT_VARIABLE = /^GIT_(EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|(AUTHOR|COMMITTER)_(NAME|EMAIL))$/;

/** Gits start in bursts. This is less time than a first session in a project takes to start its command. */
const SEARCH_PATH_LASTS_MS = 50;
let lastSearch = { key: '', at: -Infinity, directories: [] as string[] };

export function searchPath({ trees }: Pick<GitOptions, 'trees'>): string[] {
  const { PATH } = process.env;
  const [key, at] = [JSON.stringify([PATH, trees]), performance.now()];
  if (key !== lastSearch.key || at - lastSearch.at > SEARCH_PATH_LASTS_MS)
    lastSearch = { key, at, directories: trustedDirectories(PATH, trees) };
  return lastSearch.directories;
}

export function gitEnvironment(options: GitOptions): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !name.startsWith('GIT_') || KEPT_GIT_VARIABLE.test(name),
  );
  const settings = Object.entries({ ...FIXED_CONFIG, ...options.config });
  return {
    ...Object.fromEntries(inherited),
    ...FIXED_ENV,
    PATH: searchPath(options).join(delimiter) || undefined,
    GIT_DIR: options.gitDirectory,
    // Unlike `-c`, these take a key with `=` in it.
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(
      settings.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ),
    ...options.env,
  };
}
