// Files that need a git filter which never runs on the host, since a session could have written its program.
import type { Reporter } from '../../common/reporter.js';
import { listSome } from '../../common/text.js';
import { toText, type RawPath } from '../../common/raw-path.js';
import { rawFields, rawInput } from '../host/listings.js';
import type { HostRepository } from '../host/repository.js';

/** Those of `paths` that need one. With no `paths`, those of all tracked files. */
export async function needingWithheldFilter(
  repository: HostRepository,
  paths?: readonly RawPath[],
): Promise<RawPath[]> {
  const withheld = paths?.length === 0 ? [] : await repository.withheldFilters();
  if (withheld.length === 0) return [];
  const input = rawInput(paths ?? (await rawFields(repository, ['ls-files', '-z'])));
  const fields = await rawFields(repository, ['check-attr', '-z', '--stdin', 'filter'], { input });
  // Each answer is a path, the attribute and its value.
  return fields.filter((_, at) => at % 3 === 0 && withheld.includes(toText(fields[at + 2]!)));
}

export async function reportUnfiltered(
  repository: HostRepository,
  reporter: Reporter,
  paths?: readonly RawPath[],
): Promise<void> {
  const files = await needingWithheldFilter(repository, paths);
  if (files.length === 0) return;
  reporter.notice(
    `checked out as git stores them, since their filter's program is one that a session could have written: ${listSome(files.map(toText))}. To run the filter, delete such a file and \`git checkout\` it.`,
  );
}
