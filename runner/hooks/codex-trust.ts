import { createHash } from 'node:crypto';
import { dirname, join } from 'node:path';
import { parse } from 'smol-toml';
import { readText } from '../common/files.js';
import type { JsonTarget } from '../agents/hook-format.js';
import { field } from '../agents/hook-helpers.js';
import { valueAt } from './json-edit.js';
import { ourHandlers } from './target.js';
import { followLinks } from './user-file.js';

const DEFAULT_TIMEOUT = 600;

/** Codex's hash of a hook: compact JSON with sorted keys, and its defaults filled in. */
function hashOf(matcher: unknown, handler: unknown): string {
  const filled = Object.entries({ async: false, timeout: DEFAULT_TIMEOUT, ...(handler as object) });
  const hooks = [Object.fromEntries(filled.sort(([a], [b]) => (a < b ? -1 : 1)))];
  const identity = JSON.stringify({ event_name: 'pre_tool_use', hooks, matcher });
  return `sha256:${createHash('sha256').update(identity).digest('hex')}`;
}

/** Why Codex would skip our hook, as it does without a word until the user has trusted it there. */
export function codexObjection(target: JsonTarget, path: string, text: string): string | undefined {
  const configPath = join(dirname(path), 'config.toml');
  const config = parse(readText(configPath) ?? '', { integersAsBigInt: 'asNeeded' });
  if ((field(config.features, 'hooks') ?? field(config.features, 'codex_hooks')) === false) {
    return `${configPath} turns hooks off under [features]`;
  }
  const keys = ourHandlers(target, text).find((found) => found[1] === 'PreToolUse') ?? [];
  const [, , group, , handler] = keys;
  const state = [path, join(followLinks(dirname(path)), target.file)]
    .map((file) => field(field(config.hooks, 'state'), `${file}:pre_tool_use:${group}:${handler}`))
    .find(Boolean);
  if (field(state, 'enabled') === false) return 'it is turned off: start codex, and enable it under /hooks';
  const hash = hashOf(valueAt(text, [...keys.slice(0, 3), 'matcher']), valueAt(text, keys));
  return field(state, 'trusted_hash') === hash
    ? undefined
    : 'Codex skips it until it is trusted: start codex, and trust it under /hooks';
}
