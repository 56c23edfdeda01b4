import type { HookAgent } from '../../hook-format.js';
import { ask, deny, homeOr, preToolUse, toolCall } from '../../hook-helpers.js';

export const qwen: HookAgent = {
  name: 'qwen',
  title: 'Qwen Code',
  programs: ['qwen'],
  installedAt: '~/.qwen/settings.json',
  hookFiles: ['.qwen/settings.json'],
  directory: () => homeOr('.qwen', 'QWEN_HOME'),
  target: { file: 'settings.json', under: ['hooks'], entries: preToolUse, reads: ['comments'] },
  switches: [{ files: ['.qwen/settings.json', '~/settings.json'], key: ['disableAllHooks'], off: true }],
  tools: { run_shell_command: 'shell', read_file: 'read', grep_search: 'search', write_file: 'write', edit: 'write' },
  call: toolCall,
  ask,
  deny,
};
