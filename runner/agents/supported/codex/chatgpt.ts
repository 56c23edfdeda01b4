// Codex's ChatGPT login, held on the host. Its refresh token works only once, so all sessions renew it in one place.
import { SandboxError } from '../../../common/errors.js';
import type { Route, Send } from '../../../network/route.js';
import { readLogin, saveLogin, withLoginLock } from '../../logins.js';

const UPSTREAM = 'https://chatgpt.com/backend-api/codex';
const TOKEN_URL = 'https://auth.openai.com/oauth/token';
const RENEW_EARLY_MS = 5 * 60_000;
const LOG_IN_AGAIN = 'Run `sandbox login codex` again';

interface Tokens {
  access_token: string;
  refresh_token: string;
  id_token: string;
  account_id?: string;
}

function claimsOf(token: string): { exp?: number; aud?: string | string[] } {
  return JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString() || '{}');
}

function storedTokens(): Tokens {
  const { tokens } = JSON.parse(readLogin('codex')?.account ?? '{}') as { tokens?: Tokens };
  if (!tokens?.access_token) throw new SandboxError(`the ChatGPT login is gone. ${LOG_IN_AGAIN}`);
  return tokens;
}

function isFresh({ access_token }: Tokens): boolean {
  return (claimsOf(access_token).exp ?? Infinity) * 1000 > Date.now() + RENEW_EARLY_MS;
}

async function renew(send: Send): Promise<Tokens> {
  const old = storedTokens();
  // Another session renewed it while this one waited for the lock.
  if (isFresh(old)) return old;
  const [client_id] = [claimsOf(old.id_token).aud].flat();
  const request = { grant_type: 'refresh_token', client_id, refresh_token: old.refresh_token };
  const { status, text } = await send(new URL(TOKEN_URL), request);
  if (status !== 200) throw new SandboxError(`the ChatGPT login was not renewed (status ${status}). ${LOG_IN_AGAIN}`);
  const { access_token, refresh_token } = JSON.parse(text) as Partial<Tokens>;
  const tokens = {
    ...old,
    access_token: access_token ?? old.access_token,
    refresh_token: refresh_token ?? old.refresh_token,
  };
  saveLogin('codex', { account: JSON.stringify({ tokens }) });
  return tokens;
}

export function chatgptRoute(): Route {
  return {
    name: 'openai',
    upstream: new URL(UPSTREAM),
    async credentials(send) {
      const stored = storedTokens();
      const { access_token, account_id } = isFresh(stored) ? stored : await withLoginLock('codex', () => renew(send));
      return { authorization: `Bearer ${access_token}`, ...(account_id && { 'chatgpt-account-id': account_id }) };
    },
  };
}
