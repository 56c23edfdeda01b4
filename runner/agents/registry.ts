// Every agent that we know. To add one, give it a folder in `supported/` and a row in the table below.
import { SandboxError } from '../common/errors.js';
import { printable } from '../common/text.js';
import type { HookAgent } from './hook-format.js';
import type { AgentProfile } from './profile.js';
import { amp } from './supported/amp/hook.js';
import { claude } from './supported/claude/hook.js';
import claudeLaunch from './supported/claude/launch.js';
import { cline } from './supported/cline/hook.js';
import { codex } from './supported/codex/hook.js';
import codexLaunch from './supported/codex/launch.js';
import { copilot } from './supported/copilot/hook.js';
import { cursor } from './supported/cursor/hook.js';
import { droid } from './supported/droid/hook.js';
import { gemini } from './supported/gemini/hook.js';
import geminiLaunch from './supported/gemini/launch.js';
import { kilo } from './supported/kilo/hook.js';
import { opencode } from './supported/opencode/hook.js';
import opencodeLaunch from './supported/opencode/launch.js';
import { qwen } from './supported/qwen/hook.js';
import { windsurf } from './supported/windsurf/hook.js';

interface Agent {
  /** Where its hook is installed, what it sends, and how it is answered. */
  hook?: HookAgent;
  /** How `sandbox run` starts it and logs it in. The build leaves every `launch.ts` out of the hook's bundle. */
  launch?: AgentProfile;
}

const TABLE: Agent[] = [
  { hook: claude, launch: claudeLaunch },
  { hook: codex, launch: codexLaunch },
  { hook: gemini, launch: geminiLaunch },
  { hook: cursor },
  { hook: copilot },
  { hook: qwen },
  { hook: windsurf },
  { hook: cline },
  { hook: kilo },
  { hook: opencode, launch: opencodeLaunch },
  { hook: amp },
  { hook: droid },
];

export const HOOK_AGENTS: readonly HookAgent[] = TABLE.flatMap(({ hook }) => hook ?? []);
export const LAUNCH_PROFILES: readonly AgentProfile[] = TABLE.flatMap(({ launch }) => launch ?? []);

/** By its name, its title or the first word of that: `droid`, `factory-droid` or `factory`. */
export function hookAgent(given: string): HookAgent {
  const fold = (name = ''): string => name.toLowerCase().replace(/[-_ ]/g, '');
  const agent = HOOK_AGENTS.find(({ name, title }) =>
    [name, title, title.split(' ')[0]].map(fold).includes(fold(given)),
  );
  if (agent) return agent;
  const names = HOOK_AGENTS.map(({ name }) => name).join(', ');
  throw new SandboxError(`there is no hook for "${printable(given)}". There are hooks for: ${names}.`);
}
