import { LAUNCH_PROFILES } from '../agents/registry.js';
import { SandboxError } from '../common/errors.js';
import { loadSettings } from '../config/load.js';
import { findEndpoint } from '../engine/docker/endpoint.js';
import { buildImage } from '../engine/docker/engine.js';
import { readHost } from '../host/host.js';
import { projectSecrets } from '../workspace/secrets.js';
import { findProject } from '../state/find-project.js';
import { defineVerb, jsonOption } from './support/define-verb.js';
import { printJson, stderrReporter } from './support/output.js';

export const main = defineVerb({
  command: 'image [agent]',
  options: (parser) =>
    parser
      .positional('agent', {
        type: 'string',
        choices: LAUNCH_PROFILES.map(({ name }) => name),
        describe: 'The agent to put in the default image',
      })
      .option('rebuild', { type: 'boolean', describe: "Build again, to get the agent's and Debian's latest releases" })
      .option('json', jsonOption),
  async run({ agent, rebuild, json }) {
    const project = findProject(process.cwd());
    const reporter = stderrReporter();
    const host = readHost();
    const { settings, notices } = await loadSettings({ host, project });
    for (const notice of notices) reporter.notice(notice);
    const endpoint = await findEndpoint(host);
    if ('problem' in endpoint) throw new SandboxError(endpoint.problem);
    const { image, dockerfile } = settings;
    const secrets = projectSecrets([project], settings.show);
    const request = { project, image, dockerfile, secrets, agent: LAUNCH_PROFILES.find(({ name }) => name === agent) };
    const built = await buildImage(endpoint.socket, request, { host, reporter, rebuild });
    if (json) printJson(built);
    else console.log(built.name);
  },
});
