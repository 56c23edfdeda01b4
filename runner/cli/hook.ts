// An agent waits for this before every tool call, so it loads neither yargs nor Node's streams.
import { readSync, writeSync } from 'node:fs';
import { hasCode, messageOf, SandboxError } from '../common/errors.js';
import { formatBytes } from '../common/text.js';
import { answerHook } from '../hooks/answer.js';
import { inSandbox } from '../hooks/in-sandbox.js';
import { hookAgent } from '../agents/registry.js';
import { readHost } from '../host/host.js';
import type { Main } from './support/define-verb.js';

export { warmUp } from '../hooks/warm-up.js';

/** A file tool's input holds the whole file. */
const MAX_INPUT_BYTES = 128 << 20;
const CHUNK_BYTES = 64 << 10;
/** The status that every agent takes as a refusal. Most take any other failure as leave to go ahead. */
const EXIT_REFUSED = 2;

function readChunk(): Buffer {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  for (;;) {
    try {
      return chunk.subarray(0, readSync(0, chunk));
    } catch (error) {
      if (!hasCode(error, 'EAGAIN')) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

function readInput(): string {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for (let chunk = readChunk(); chunk.length > 0; chunk = readChunk()) {
    bytes += chunk.length;
    if (bytes > MAX_INPUT_BYTES) throw new SandboxError(`the input is over ${formatBytes(MAX_INPUT_BYTES)}.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

async function answer(name: string): Promise<number> {
  try {
    const agent = hookAgent(name);
    const isJudgedByGate = inSandbox();
    // The input is read either way: some agents take a closed pipe for a failure.
    if (isJudgedByGate) readInput();
    const reply = isJudgedByGate ? agent.pass : await answerHook(readHost(), agent, readInput);
    if (reply?.stdout) writeSync(1, `${JSON.stringify(reply.stdout)}\n`);
    if (reply?.stderr) writeSync(2, `${reply.stderr}\n`);
    return reply?.status ?? 0;
  } catch (error) {
    writeSync(2, `sandbox: ${messageOf(error)}\n`);
    return EXIT_REFUSED;
  }
}

// All is written by now, and an orderly shutdown takes time.
export const main: Main = async ([name = '']) => process.exit(await answer(name));
