// The host's apt: which mirrors it uses, and how it reaches them.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../common/debug.js';
import { readConfig } from './config-file.js';
import { urlsWithoutCredentials } from './urls.js';

export interface AptAccess {
  /** Such as `debian-bookworm`: `sources` serve only that release. */
  release: string;
  sources: string[];
  settings: string[];
  /** As in auth.conf, with the passwords. */
  logins: string;
}

function filesIn(directory: string): string[] {
  const names = attempt('apt does without this directory too', () => readdirSync(directory)) ?? [];
  return names.map((name) => join(directory, name));
}

/** Every mirror in apt's sources, in both the one-line and the deb822 form. */
export function readAptMirrors(directory = '/etc/apt'): URL[] {
  const parts = filesIn(join(directory, 'sources.list.d')).filter((file) => /\.(list|sources)$/.test(file));
  return [join(directory, 'sources.list'), ...parts]
    .map((file) => readConfig(file).replace(/#.*/g, ''))
    .flatMap((text) => text.split(/\n\s*\n/))
    .filter((stanza) => !/^Enabled:\s*no/im.test(stanza))
    .flatMap((stanza) => urlsWithoutCredentials(stanza));
}

/** No lines where there is no apt. */
function linesFrom(program: string, ...args: string[]): string[] {
  const { stdout } = spawnSync(`/usr/bin/${program}`, args, { encoding: 'utf8' });
  return stdout?.split('\n').filter(Boolean) ?? [];
}

/** What another apt needs to use the distribution's own mirror as this one does. Only apt knows which mirror that is. */
export function readAptAccess(): AptAccess {
  const osRelease = readConfig('/etc/os-release');
  const field = (key: string): string | undefined => new RegExp(`^${key}="?(\\w+)`, 'm').exec(osRelease)?.[1];
  const origin = `Origin: ${field('ID') === 'ubuntu' ? 'Ubuntu' : 'Debian'}`;
  const sources = linesFrom('apt-get', 'indextargets', '--format', 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)', origin);
  const settings = linesFrom('apt-config', 'dump').filter((line) =>
    /^Acquire::(?:https?::|Check-|Retries)/i.test(line),
  );
  return {
    release: `${field('ID')}-${field('VERSION_CODENAME')}`,
    sources: [...new Set(sources)],
    // A setting that names a file of the host means nothing elsewhere.
    settings: settings.filter((line) => !line.includes(' "/')),
    logins: ['/etc/apt/auth.conf', ...filesIn('/etc/apt/auth.conf.d')].map(readConfig).join('\n'),
  };
}
