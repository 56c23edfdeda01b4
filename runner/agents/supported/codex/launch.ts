import { routeUrl } from '../../../network/route.js';
import { chatgptRoute } from './chatgpt.js';
import { MODEL_NOTE } from '../../note.js';
import type { AgentProfile } from '../../profile.js';
import { openai, PLACEHOLDER } from '../../providers.js';

/** A JSON string is a TOML string too. */
const quote = JSON.stringify;

const codex: AgentProfile = {
  name: 'codex',
  npmPackage: '@openai/codex',
  modelHosts: ['api.openai.com', 'chatgpt.com'],
  loginHosts: ['auth.openai.com'],
  unneededHosts: ['ab.chatgpt.com'],
  instructions: [
    '.codex/AGENTS.md',
    '.codex/AGENTS.override.md',
    '.codex/prompts',
    '.codex/skills/*',
    '.agents/skills',
  ],
  preferences: /^OPENAI_(ORGANIZATION|PROJECT)$/,
  keyVariables: ['CODEX_API_KEY', 'OPENAI_API_KEY'],
  login: { args: ['login', '--device-auth'], file: '.codex/auth.json', variableFor: () => 'OPENAI_API_KEY' },
  launch({ args, project, hostEnv, account }) {
    const route = account === undefined ? openai(hostEnv)?.route : chatgptRoute();
    const settings = [
      'sandbox_mode="danger-full-access"',
      'approval_policy="never"',
      `projects={${quote(project)}={trust_level="trusted"}}`,
      `developer_instructions=${quote(MODEL_NOTE)}`,
      'features.daemon_auto_start=false',
      // Each of these calls home at start.
      'check_for_update_on_startup=false',
      'analytics.enabled=false',
      'features.plugins=false',
    ];
    if (route) {
      const provider = `name="OpenAI",base_url=${quote(routeUrl(route))},env_key="OPENAI_API_KEY",wire_api="responses"`;
      settings.push('model_provider="sandbox"', `model_providers.sandbox={${provider}}`);
    }
    return {
      args: [...settings.flatMap((setting) => ['-c', setting]), ...args],
      env: { ...(route && { OPENAI_API_KEY: PLACEHOLDER }) },
      files: [],
      routes: route ? [route] : [],
    };
  },
};

export default codex;
