// Gives the user's own CAs to every tool inside.
import { hash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../common/files.js';
import { bind, type Mount } from '../common/mount.js';
import { type Authorities, CA_VARIABLES, readCertificates, toPem } from '../host/authorities.js';
import { stateDirectory } from '../state/home.js';
import { javaTrustStore } from './java-trust-store.js';

const INSIDE = '/.sandbox-ca';

export interface Certificates {
  /** On the host: every CA that the user trusts. */
  bundle: string;
  mount: Mount;
  env: Record<string, string>;
  jvmOption: string;
}

function writeBundles(directory: string, certificates: Buffer[]): void {
  mkdirSync(directory, { recursive: true });
  // The container's user may be another than ours.
  chmodSync(directory, 0o755);
  writeAtomic(join(directory, 'ca.jks'), javaTrustStore(certificates), 0o644);
  writeAtomic(join(directory, 'ca.pem'), toPem(certificates), 0o644);
}

/** Undefined when the user has no CA of their own, and the public ones inside will do. */
export function bundleCertificates(authorities: Authorities): Certificates | undefined {
  if (!authorities.hasOwn) return undefined;
  const versions = authorities.files.map((path) => `${path} ${statSync(path).ctimeMs}`);
  const key = hash('sha256', [process.version, ...versions].join('\n'));
  const directory = join(stateDirectory('certificates'), key.slice(0, 16));
  const bundle = join(directory, 'ca.pem');
  if (!existsSync(bundle)) writeBundles(directory, readCertificates(authorities));
  const variables = [...CA_VARIABLES, 'CARGO_HTTP_CAINFO', 'AWS_CA_BUNDLE'];
  return {
    bundle,
    mount: bind(directory, INSIDE),
    env: Object.fromEntries(variables.map((name) => [name, `${INSIDE}/ca.pem`])),
    jvmOption: `-Djavax.net.ssl.trustStore=${INSIDE}/ca.jks`,
  };
}
