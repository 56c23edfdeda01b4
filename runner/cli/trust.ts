import { join, relative } from 'node:path';
import { SandboxError } from '../common/errors.js';
import { unifiedDiff } from '../common/unified-diff.js';
import { printable } from '../common/text.js';
import { readLayer, SETTINGS_NAME, textsOf, type Layer } from '../config/layers.js';
import { looseningsOf } from '../config/load.js';
import { recordTrust, revokeTrust, trustedTexts } from '../config/trust.js';
import { readHost } from '../host/host.js';
import { builtInEngine, engineHas } from '../engine/table.js';
import { findProject } from '../state/find-project.js';
import { defineVerb } from './support/define-verb.js';
import { say } from './support/output.js';

/** The values as they were read, since a file's layout can hide them from a quick look. */
function describe(layer: Layer, loosening: string): string {
  const value = (layer.content as Record<string, unknown>)[loosening];
  return printable(value === undefined ? loosening : `${loosening}: ${JSON.stringify(value)}`);
}

export const main = defineVerb({
  command: 'trust',
  options: (parser) =>
    parser
      .option('dry-run', { type: 'boolean', describe: 'Show what would be let through, and trust nothing' })
      .option('revoke', { type: 'boolean', describe: 'Take the trust back', conflicts: 'dry-run' }),
  async run({ dryRun, revoke }) {
    const project = findProject(process.cwd());
    if (engineHas(builtInEngine(), 'trustsProject'))
      return say((await import('../team/file-watch.js')).trustTeamFiles(project, !dryRun && !revoke));
    if (revoke) {
      revokeTrust(project);
      return say(`${SETTINGS_NAME} in ${printable(project)} can only tighten.`);
    }
    const layer = await readLayer(readHost(), join(project, SETTINGS_NAME));
    if (!layer) throw new SandboxError(`${printable(project)} has no ${SETTINGS_NAME}. \`sandbox init\` writes one.`);
    const texts = textsOf(layer);
    const loosenings = await looseningsOf(layer, project);
    const before = trustedTexts(project);
    for (const [path, text] of before ? Object.entries(texts) : []) {
      process.stdout.write(unifiedDiff(relative(project, path), before?.[path], text));
    }
    console.log(`${SETTINGS_NAME} loosens${loosenings.length > 0 ? ':' : ' nothing.'}`);
    for (const loosening of loosenings) console.log(`  ${describe(layer, loosening)}`);
    if (dryRun) return;
    recordTrust(project, texts);
    const names = Object.keys(texts).map((path) => printable(relative(project, path)));
    say(`trusted, until the next change: ${names.join(', ')}. \`sandbox trust --revoke\` takes it back.`);
  },
});
