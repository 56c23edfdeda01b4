import type { HookAgent, Reply } from '../../hook-format.js';
import { field, homeOr } from '../../hook-helpers.js';

const decide = (permission: string, message: string): Reply => ({
  stdout: { permission, user_message: message, agent_message: message },
});

export const cursor: HookAgent = {
  name: 'cursor',
  title: 'Cursor',
  programs: ['cursor', 'cursor-agent'],
  installedAt: '~/.cursor/hooks.json',
  hookFiles: ['.cursor/hooks.json'],
  directory: () => homeOr('.cursor'),
  target: {
    file: 'hooks.json',
    under: ['hooks'],
    requires: { version: 1 },
    // No `failClosed`: it takes silence for a failure, and the command already turns a failure into status 2.
    entries: (command) => ({
      beforeShellExecution: { command },
      beforeReadFile: { command },
      preToolUse: { command, matcher: '^(Write|Delete|Grep)$' },
    }),
  },
  tools: { beforeShellExecution: 'shell', beforeReadFile: 'read', Write: 'write', Delete: 'write', Grep: 'search' },
  call: (payload) => ({
    tool: payload.tool_name ?? payload.hook_event_name,
    input: payload.tool_input ?? payload,
    cwd: payload.cwd || field(payload.workspace_roots, 0),
  }),
  // The other events take `ask`, and go ahead.
  ask: (message, payload) => (typeof payload.command === 'string' ? decide('ask', message) : undefined),
  deny: (message) => decide('deny', message),
};
