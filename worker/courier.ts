import { appendFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../core/errors.ts';
import { NOTIFY_TIMEOUT_MS } from '../core/options/options.ts';
import { backoff } from '../core/policy/retries.ts';
import type { WebhookRequest } from '../core/status/notification.ts';
import { fetchOutside } from '../system/http.ts';

// Delivers one notification to a URL, as a process of its own, so that a run neither waits for it nor ends it. It comes
// on stdin, since the URL is a secret that no list of processes should show.

/** With the pauses, about an hour. */
const MOST_TRIES = 13;

const chunks: Buffer[] = [];
for await (const chunk of process.stdin) chunks.push(chunk);
const { request, claim, log } = JSON.parse(Buffer.concat(chunks).toString()) as {
  request: WebhookRequest;
  claim: string;
  log: string;
};

/** Gives what went wrong, in words that cannot hold the URL, and how long to wait. Null once it is delivered. */
async function send({ url, ...rest }: WebhookRequest): Promise<{ why: string; waitMs: number | null } | null> {
  try {
    const signal = AbortSignal.timeout(NOTIFY_TIMEOUT_MS);
    const { ok, status, headers } = await fetchOutside(url, { method: 'POST', ...rest, redirect: 'manual', signal });
    const mayPass = status >= 500 || status === 408 || status === 429;
    const asked = Math.min(900, Number(headers.get('retry-after')) || 0) * 1000;
    return ok ? null : { why: `the server answered ${status}`, waitMs: mayPass ? asked : null };
  } catch (error) {
    return { why: String(codeOf(Object(error).cause) ?? 'there was no answer'), waitMs: 0 };
  }
}

// A repeated activity starts a second courier, which finds the claim and fails here.
writeFileSync(claim, '', { flag: 'wx' });
for (let tries = 1; ; tries++) {
  const failure = await send(request);
  if (!failure) break;
  const isLast = failure.waitMs === null || tries === MOST_TRIES;
  if (isLast || tries === 1)
    appendFileSync(
      log,
      `${new Date().toISOString()}   warning: the notification was not delivered (${failure.why})${isLast ? '' : ', and is tried again'}\n`,
    );
  if (isLast) break;
  await sleep(Math.max(failure.waitMs ?? 0, backoff(1000, tries, Math.random())));
}
process.exit(0);
