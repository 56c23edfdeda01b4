import { execFileSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { attempt } from '../../common/debug.js';
import { messageOf, SandboxError } from '../../common/errors.js';
import { readJson } from '../../common/files.js';
import { runNpm } from '../../host/npm.js';
import { stateDirectory } from '../../state/home.js';
import { RUNTIME_DIRECTORY } from '../engine.js';
import { installedPackage, koffiAddonPackage, runtimeFiles } from '../runtime-files.js';
import { type Entry, treeEntries } from './archive.js';
import type { Builder } from './images.js';

export const NODE_DIRECTORY = `${RUNTIME_DIRECTORY}-node`;
export const START = 'start';

/** Parts of glibc that Node itself may not link to, but our addons do. */
const ADDON_LIBRARIES = ['libutil.so.1', 'libpthread.so.0', 'libdl.so.2', 'librt.so.1'];
const UNUSED =
  /^node_modules\/(?:koffi\/(?:doc|vendor|lib)|node-pty\/(?:src|third_party|prebuilds\/(?:win32|darwin).*))$|\.tmp$/;

function ending(target: string): Entry[] {
  return [
    { name: START, link: target },
    { name: 'whole', content: '' },
  ];
}

/** npm installs only the host's own build of koffi, so a Mac fetches the Linux one. */
async function fetchKoffiAddon({ host, project }: Builder, architecture: string): Promise<string> {
  const name = koffiAddonPackage(architecture);
  const version = readJson<{ version: string }>(join(installedPackage('koffi'), 'package.json'))?.version;
  const prefix = stateDirectory('engine', `koffi-${architecture}-${version}`);
  const addon = join(prefix, 'node_modules', name);
  if (existsSync(join(prefix, 'package-lock.json'))) return addon;
  const install = ['install', '--force', '--ignore-scripts', '--no-audit', '--prefix', prefix, `${name}@${version}`];
  await runNpm(host, install, { project }).catch((error) => {
    throw new SandboxError(`npm could not fetch ${name}: ${messageOf(error)}`);
  });
  return addon;
}

export async function ownEntries(builder: Builder, architecture: string, isNative: boolean): Promise<Entry[]> {
  const files = runtimeFiles(architecture, isNative ? undefined : await fetchKoffiAddon(builder, architecture));
  const entries = Object.entries(files).flatMap(([name, path]) =>
    treeEntries(name, path, (each) => !UNUSED.test(each)),
  );
  return [...entries, ...ending(`${NODE_DIRECTORY}/${START}`)];
}

export function hostNodeEntries(): Entry[] {
  const listing = attempt('the missing loader is reported below', () =>
    execFileSync('ldd', [process.execPath], { encoding: 'utf8', env: { PATH: '/usr/bin:/bin' } }),
  );
  const linked: string[] = listing?.match(/\/\S+(?= \(0x)/g) ?? [];
  const loader = linked.find((path) => /^ld[-.]/.test(basename(path)));
  if (!loader)
    throw new SandboxError(`ldd found no loader for ${process.execPath}. Install ldd, or use --engine bwrap.`);
  const libc = linked.find((path) => basename(path).startsWith('libc.so')) ?? loader;
  const extra = ADDON_LIBRARIES.map((name) => join(libc, '..', name)).filter((path) => existsSync(path));
  const libraries = new Map([...extra, ...linked].map((path) => [`lib/${basename(path)}`, realpathSync(path)]));
  return [
    { name: 'node', file: process.execPath },
    ...[...libraries].map(([name, file]) => ({ name, file })),
    ...ending(`lib/${basename(loader)}`),
  ];
}

/** The same as `hostNodeEntries`, from inside an image that has Node. */
export const COPY_IMAGE_NODE = `
cd /volume && mkdir -p lib
cp -L "$(command -v node)" node
for library in $(ldd "$(command -v node)" | grep -o '/[^ ]*'); do
  cp -L "$library" lib/
  case $library in
    */ld-*) loader=lib/\${library##*/} ;;
    */libc.so*) for name in ${ADDON_LIBRARIES.join(' ')}; do cp -L "\${library%/*}/$name" lib/; done ;;
  esac
done
ln -sf "$loader" ${START}
touch whole`;
