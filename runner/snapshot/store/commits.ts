import type { ObjectWriter } from './object-writer.js';

export interface CommitParts {
  tree: string;
  parents: readonly string[];
  /** ISO 8601. */
  time: string;
  cause: string;
}

export function addCommit(objects: ObjectWriter, { tree, parents, time, cause }: CommitParts): string {
  const author = `sandbox <sandbox@localhost> ${Math.floor(Date.parse(time) / 1000)} +0000`;
  const head = [`tree ${tree}`, ...parents.map((parent) => `parent ${parent}`)];
  const lines = [...head, `author ${author}`, `committer ${author}`, '', cause.replaceAll('\0', ' '), ''];
  return objects.add('commit', Buffer.from(lines.join('\n')));
}
