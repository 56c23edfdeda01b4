import type { HookAgent, ToolKind } from '../../hook-format.js';
import { homeOr } from '../../hook-helpers.js';

const events: Record<string, ToolKind> = { pre_run_command: 'shell', pre_read_code: 'read', pre_write_code: 'write' };

export const windsurf: HookAgent = {
  name: 'windsurf',
  title: 'Windsurf',
  programs: ['windsurf'],
  installedAt: '~/.codeium/windsurf/hooks.json',
  hookFiles: ['.windsurf/hooks.json', '~/.codeium/windsurf/hooks.json'],
  directory: () => homeOr('.codeium/windsurf'),
  target: {
    file: 'hooks.json',
    under: ['hooks'],
    entries: (command) => Object.fromEntries(Object.keys(events).map((on) => [on, { command, show_output: true }])),
  },
  tools: events,
  call: (payload) => ({ tool: payload.agent_action_name, input: payload.tool_info, cwd: undefined }),
  deny: (stderr) => ({ stderr, status: 2 }),
};
