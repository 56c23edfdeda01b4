// Every decision on what a container sees. Pure: it touches no file.
import { join } from 'node:path';
import { isWithin } from '../common/files.js';
import { bind, type Mount } from '../common/mount.js';

export interface PlanInput {
  project: string;
  /** The home directory's path, and the directory of ours that stands in for it. */
  home: string;
  privateHome: string;
  /** Our state, and our own installed package. */
  state: string;
  ownPackage: string;
  /** Relative to the project: what is read-only, and what is covered by which file. */
  readOnly: string[];
  /** Directories that must not be renamed, which would free the path of a read-only file in them. */
  pinned: string[];
  covers: { path: string; source: string }[];
  /** `--mount`. */
  extra: string[];
  /** What the toolchain, the private git directory and the network ask for. */
  parts: Mount[];
}

const depth = ({ target }: Mount): number => target.split('/').length;

/** The host runs these files, unsandboxed, at the next `sandbox` command. */
function ownCode({ project, ownPackage }: PlanInput): string[] {
  if (!isWithin(ownPackage, project)) return [];
  // Working on sandbox itself: its source is the project, and only the build is what runs.
  return [ownPackage === project ? join(ownPackage, 'dist') : ownPackage];
}

export function planMounts(input: PlanInput): Mount[] {
  const { project, home, state } = input;
  const readOnly = [...input.extra, ...input.readOnly.map((path) => join(project, path)), ...ownCode(input)];
  const isWritable = (path: string): boolean =>
    !readOnly.some((above) => isWithin(above, project) && isWithin(join(project, path), above));
  const mounts: Mount[] = [
    { kind: 'tmpfs', target: '/tmp' },
    { kind: 'tmpfs', target: '/var/tmp' },
    bind(input.privateHome, home, { writable: true }),
    bind(project, project, { writable: true }),
    ...input.pinned
      .filter(isWritable)
      .map((path) => bind(join(project, path), join(project, path), { writable: true })),
    ...readOnly.map((path) => bind(path, path)),
    ...input.parts,
    ...input.covers.map(({ path, source }) => bind(source, join(project, path))),
  ];
  // It holds the logins, the dashboard's token and the sockets that answer approvals.
  if (input.extra.some((path) => isWithin(state, path))) mounts.push({ kind: 'tmpfs', target: state });
  // Of two mounts on one path the later wins, except over the project and the home, which must stay what they are.
  const byTarget = new Map<string, Mount>();
  for (const mount of mounts) {
    if (!byTarget.has(mount.target) || ![project, home].includes(mount.target)) byTarget.set(mount.target, mount);
  }
  return [...byTarget.values()].sort((a, b) => depth(a) - depth(b));
}
