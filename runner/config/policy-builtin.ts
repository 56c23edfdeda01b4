import { readFileSync } from 'node:fs';
import type { Policy } from '../classifier/policy.js';
import { packageFile } from '../common/package-files.js';

let policy: Policy | undefined;

/** The files in `policies/`, as the build joined them. Always the same object, so that it is compiled once. */
export function builtinPolicy(): Policy {
  policy ??= JSON.parse(readFileSync(packageFile('dist/policy.json'), 'utf8')) as Policy;
  return policy;
}
