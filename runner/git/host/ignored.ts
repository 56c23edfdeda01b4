import { relative, resolve } from 'node:path';
import { HostRepository } from './repository.js';
import { fieldsOf } from './run.js';
import { locateRepository } from './locate.js';

/** The nearest checkout above `path`: git refuses a question about a file in a submodule. */
export function nearestCheckout(project: string, path: string): string {
  const parent = resolve(project, path, '..');
  if (parent.length <= project.length) return project;
  return locateRepository(parent) ? parent : nearestCheckout(project, parent);
}

/** Those of `paths` that git ignores and does not track, each as it was given. None outside a repository. */
export async function ignoredAmong(project: string, paths: readonly string[]): Promise<Set<string>> {
  const ignored = new Set<string>();
  const groups = new Map<string, Map<string, string>>();
  for (const path of paths) {
    const checkout = nearestCheckout(project, path);
    // The `./` keeps a leading colon from being read as pathspec magic.
    groups.set(
      checkout,
      (groups.get(checkout) ?? new Map()).set(`./${relative(checkout, resolve(project, path))}`, path),
    );
  }
  for (const [cwd, names] of groups) {
    const repository = HostRepository.ofCheckout(cwd);
    if (!repository) continue;
    const { stdout } = await repository.ask(['check-ignore', '-z', '--stdin'], { input: [...names.keys()].join('\0') });
    for (const name of fieldsOf(stdout.toString())) ignored.add(names.get(name) ?? name);
  }
  return ignored;
}
