import { redact } from '../../audit/redact.js';
import { shellQuote, shorten } from '../../common/text.js';
import type { SessionState } from '../../session/api/interface.js';
import type { SessionSummary } from '../api.js';
import type { LogIndex } from './log-index.js';

const COMMAND_LENGTH = 300;

export function summariseSessions(records: SessionState[], index: LogIndex): SessionSummary[] {
  return records.map((record) => {
    const { id, name, project, engine, agent, startedAt, endedAt, exitCode } = record;
    const command = shorten(redact(shellQuote(record.command)), COMMAND_LENGTH);
    const state = { live: record.state === 'running', counts: index.countsOf(id) };
    return { id, name, project, engine, agent, command, startedAt, endedAt, exitCode, ...state };
  });
}
