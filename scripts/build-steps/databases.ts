import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { packageFile } from '../../runner/common/package-files.js';

/** Turns what marks a database into JSON, so that no YAML is read at run time. */
export default function writeDatabases(dist: string): void {
  const kinds: unknown = parse(readFileSync(packageFile('policies/storage/databases.yaml'), 'utf8'));
  writeFileSync(join(dist, 'databases.json'), JSON.stringify(kinds));
}
