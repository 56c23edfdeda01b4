import { accessSync, constants, existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { ignoring } from '../../common/debug.js';
import { unlessMissing, writeAtomic } from '../../common/files.js';

interface Exports {
  warmUp?(): void;
}

const loaded = new Map<string, unknown>();

function cacheFile(bundle: string): string {
  return `${bundle}.${process.versions.v8}-${process.arch}.cache`;
}

function compile(bundle: string, cachedData?: Buffer): Script {
  // The build writes ASCII, which latin1 reads fastest.
  const source = `(function (module, exports, require, __filename, __dirname, __meta) {${readFileSync(bundle, 'latin1')}\n})`;
  return new Script(source, { filename: bundle, cachedData });
}

/** Stores V8's bytecode for every function of a bundle, unless it has some: compiling is most of a short verb's time. */
export function writeCodeCache(bundle: string): void {
  if (existsSync(cacheFile(bundle))) return;
  const v8 = process.getBuiltinModule('node:v8');
  v8.setFlagsFromString('--no-lazy');
  const script = compile(bundle);
  v8.setFlagsFromString('--lazy');
  writeAtomic(cacheFile(bundle), script.createCachedData(), 0o644);
}

/** A bundle that exports `warmUp` keeps only what that and this first run have compiled, which is quicker to load. */
function fillCodeCache(bundle: string, script: Script, { warmUp }: Exports): void {
  const fill = (): void => {
    try {
      accessSync(dirname(bundle), constants.W_OK);
      // The supervisor sees `dist/` read-only, so it cannot store its own.
      if (bundle.endsWith('/run.cjs')) writeCodeCache(join(dirname(bundle), 'supervise.cjs'));
      if (warmUp === undefined) return writeCodeCache(bundle);
      warmUp();
      writeAtomic(cacheFile(bundle), script.createCachedData(), 0o644);
    } catch (error) {
      ignoring('an install that we cannot write to only starts slower')(error);
    }
  };
  if (warmUp) process.once('exit', fill);
  else fill();
}

/** `require` for the bundles in `dist/`, through the code cache. */
export function loadBundle(bundle: string): unknown {
  if (!loaded.has(bundle)) {
    const directory = dirname(bundle);
    // The entry point's own `require`: it is in `dist/` too, and `createRequire` would load Node's ES module loader.
    const load = (id: string): unknown =>
      id.startsWith('./') ? loadBundle(join(directory, id)) : (process.getBuiltinModule(id) ?? require(id));
    const meta = {
      get url(): string {
        return pathToFileURL(bundle).href;
      },
    };
    const module = { exports: {} };
    const cached = unlessMissing(() => readFileSync(cacheFile(bundle)));
    const script = compile(bundle, cached);
    const run = script.runInThisContext() as (...args: unknown[]) => void;
    run(module, module.exports, Object.assign(load, require), bundle, directory, meta);
    loaded.set(bundle, module.exports);
    if (cached === undefined) fillCodeCache(bundle, script, module.exports);
  }
  return loaded.get(bundle);
}
