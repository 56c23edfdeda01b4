import type { HookAgent } from '../../hook-format.js';
import { ask, deny, homeOr, preToolUse, toolCall } from '../../hook-helpers.js';

const MANAGED = ['/etc/claude-code', '/Library/Application Support/ClaudeCode'].map(
  (directory) => `${directory}/managed-settings.json`,
);

export const claude: HookAgent = {
  name: 'claude',
  title: 'Claude Code',
  programs: ['claude'],
  installedAt: '~/.claude/settings.json',
  hookFiles: [
    '.claude/settings.json',
    '.claude/settings.local.json',
    '.claude/settings*.json',
    '.claude/hooks',
    '~/.claude/settings*.json',
  ],
  directory: () => homeOr('.claude', 'CLAUDE_CONFIG_DIR'),
  target: { file: 'settings.json', under: ['hooks'], entries: preToolUse, reads: ['BOM'] },
  switches: [
    {
      files: [...MANAGED, '.claude/settings.local.json', '.claude/settings.json', '~/settings.json'],
      key: ['disableAllHooks'],
      off: true,
    },
    { files: MANAGED, key: ['allowManagedHooksOnly'], off: true },
  ],
  tools: {
    Bash: 'shell',
    Monitor: 'shell',
    Read: 'read',
    Grep: 'search',
    Write: 'write',
    Edit: 'write',
    MultiEdit: 'write',
    NotebookEdit: 'write',
  },
  call: toolCall,
  ask,
  deny,
};
