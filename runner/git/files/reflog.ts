import { withoutCredentials } from './config.js';
import { isObjectId } from './refs.js';

export interface LogEntry {
  id: string;
  name: string;
  email: string;
  date: string;
  message: string;
}

/** Oldest first. A line that git would not have written is passed over. */
export function parseReflog(text: string | undefined): LogEntry[] {
  return (text?.split('\n') ?? []).flatMap((line) => {
    const [, id, name = '', email = '', date = '', message = ''] =
      /^\w+ (\w+) ([^<>\0]*) <([^<>\0]*)> (\d{1,12} [+-]\d{4})(?:\t([^\0]*))?$/.exec(line) ?? [];
    return isObjectId(id) ? [{ id, name, email, date, message }] : [];
  });
}

export function formatReflog(entries: readonly LogEntry[], from?: string): string {
  return entries
    .map(({ id, name, email, date, message }, at) => {
      const previous = entries[at - 1]?.id ?? from ?? '0'.repeat(id.length);
      return `${previous} ${id} ${name} <${email}> ${date}\t${withoutCredentials(message)}\n`;
    })
    .join('');
}
