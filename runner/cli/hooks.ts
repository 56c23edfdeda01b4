import { EXIT_FAILURE, messageOf, SandboxError } from '../common/errors.js';
import { withLock } from '../common/processes/lock.js';
import { printable, table } from '../common/text.js';
import { unifiedDiff } from '../common/unified-diff.js';
import type { HookAgent } from '../agents/hook-format.js';
import { listHookApprovals } from '../hooks/approvals.js';
import { isPresent, planInstall, planUninstall } from '../hooks/install.js';
import { HOOK_AGENTS, hookAgent } from '../agents/registry.js';
import { hookStatus } from '../hooks/status.js';
import { readHost } from '../host/host.js';
import { stateDirectory } from '../state/home.js';
import { defineVerb, jsonOption } from './support/define-verb.js';
import { printJson, say } from './support/output.js';

type Action = 'install' | 'uninstall';

const NAMES = HOOK_AGENTS.map(({ name }) => name).join(', ');
const PLANS = { install: planInstall, uninstall: planUninstall };
const OUTCOMES = {
  install: { changed: 'installed in', same: 'already installed in' },
  uninstall: { changed: 'removed from', same: 'not installed in' },
};

function printStatus(agents: readonly HookAgent[]): void {
  const rows = agents
    .map(hookStatus)
    .map(({ agent, state, lastCall, file, detail }) => [agent, state, lastCall ?? '-', detail ?? file ?? '']);
  process.stdout.write(table([['AGENT', 'HOOK', 'LAST CALL', 'DETAIL'], ...rows]));
  const standing = listHookApprovals('always').map(({ id, agent, cwd, subject }) => [id, agent, cwd, subject]);
  if (standing.length === 0) return;
  process.stdout.write(`\nAlways approved (\`sandbox deny ID\` takes one back):\n${table(standing)}`);
}

function change(action: Action, agent: HookAgent, dryRun: boolean): void {
  const { path, before, after, apply } = PLANS[action](agent);
  if (dryRun && before !== after) return void process.stdout.write(unifiedDiff(path, before, after));
  if (!dryRun) apply();
  say(`${agent.title}: ${OUTCOMES[action][before === after ? 'same' : 'changed']} ${printable(path)}`);
  const { state, detail } = hookStatus(agent);
  if (action === 'uninstall' || !detail) return;
  say(`${agent.title}: ${state === 'active' ? 'active' : 'NOT ACTIVE YET:'} ${printable(detail)}`);
}

/** One agent's broken file does not leave the others without their hook. Returns whether all went well. */
function changeAll(action: Action, agents: HookAgent[], dryRun: boolean): boolean {
  const failed = agents.filter((agent) => {
    try {
      change(action, agent, dryRun);
      return false;
    } catch (error) {
      say(`${agent.title}: left unchanged. ${printable(messageOf(error))}`);
      return true;
    }
  });
  if (action === 'install' && !dryRun && failed.length < agents.length) {
    say('restart each agent to load its hook. A hook gives neither isolation nor rollback; `sandbox run` gives both.');
  }
  return failed.length === 0;
}

export const main = defineVerb({
  command: 'hooks <action> [agents..]',
  options: (parser) =>
    parser
      .positional('action', { choices: ['install', 'uninstall', 'status'] as const, demandOption: true })
      .positional('agents', { type: 'string', array: true, describe: `${NAMES} (default: those on this machine)` })
      .option('dry-run', { type: 'boolean', default: false, describe: 'Print the diff, and change nothing' })
      .option('json', { ...jsonOption, describe: 'Print the status as JSON' }),
  async run({ action, agents: names = [], dryRun, json }) {
    const agents =
      names.length > 0
        ? [...new Set(names.map(hookAgent))]
        : HOOK_AGENTS.filter((agent) => isPresent(readHost(), agent));
    if (agents.length === 0 && action === 'install') {
      throw new SandboxError(`no agent was found on this machine. Name one: ${NAMES}.`);
    }
    if (action === 'status') {
      const shown = names.length > 0 ? agents : HOOK_AGENTS;
      return json ? printJson(shown.map(hookStatus)) : printStatus(shown);
    }
    if (agents.length === 0) say('no agent was found on this machine.');
    const work = (): boolean => changeAll(action, agents, dryRun);
    const succeeded = dryRun ? work() : await withLock(stateDirectory('hooks', 'lock'), work);
    if (json && !dryRun) printJson(agents.map(hookStatus));
    return succeeded ? 0 : EXIT_FAILURE;
  },
});
