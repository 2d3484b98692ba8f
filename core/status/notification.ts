import { countDone } from '../tasks/task.ts';
import { clip, dollars, oneLine } from '../text.ts';
import type { Briefing } from './attention.ts';
import type { RunStatus } from './status.ts';

// What `--notify` sends to a desktop or to a URL.

export type Notice = RunStatus & Partial<Briefing>;

export interface WebhookRequest {
  url: string;
  headers: Record<string, string>;
  body: string;
}

/** A service on a host of one's own is named before its URL, as in `ntfy+https://…`. */
const WEBHOOK = /^(?:(slack|discord|ntfy)\+)?(https?:\/\/\S*)$/i;

export const isDesktop = (target: string): boolean => target.trim().toLowerCase() === 'desktop';
export const isWebhook = (target: string): boolean => WEBHOOK.test(target.trim());

export function wordsOf({ name, state, reason, tasks, costUsd, attention = [], commands = [] }: Notice): {
  title: string;
  text: string;
} {
  const { done, total } = countDone(tasks);
  const lines = [
    oneLine(reason, 600),
    `${done} of ${total} tasks done, cost ${dollars(costUsd)}`,
    ...attention
      .filter(({ kind, text }) => kind !== 'ending' && !text.endsWith(reason))
      .slice(0, 5)
      .map(({ text }) => `- ${oneLine(text, 200)}`),
    ...commands,
  ];
  return { title: `ralph ${name}: ${state}`, text: lines.filter(Boolean).join('\n') };
}

/** An agent's words mention nobody and make no link of their own. */
export function webhookRequest(target: string, notice: Notice): WebhookRequest {
  const [, named, written = ''] = WEBHOOK.exec(target.trim()) ?? [];
  const address = new URL(written);
  const { username, password, hostname, pathname } = address;
  const login: Record<string, string> =
    username || password ? { authorization: `Basic ${btoa(unescape(`${username}:${password}`))}` } : {};
  const url = Object.assign(address, { username: '', password: '' }).href;
  const json = (value: object): WebhookRequest => ({
    url,
    headers: { ...login, 'content-type': 'application/json' },
    body: JSON.stringify(value),
  });
  const { title, text } = wordsOf(notice);
  const service = named?.toLowerCase();
  if (service === 'slack' || hostname === 'hooks.slack.com' || /^\/services\/T\w+\/B\w+\//.test(pathname)) {
    const escaped = `*${title}*\n${text}`.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
    return json({ text: escaped, unfurl_links: false });
  }
  if (service === 'discord' || /^\/api\/(v\d+\/)?webhooks\/\d+\//.test(pathname))
    return json({
      content: clip(`**${title}**\n${text.replaceAll('](', '] (')}`, 2000),
      allowed_mentions: { parse: [] },
      // No preview of a URL in an agent's text.
      flags: 4,
    });
  if (service !== 'ntfy' && !/^ntfy\./.test(hostname)) return json(notice);
  const priority = notice.state === 'done' || notice.state === 'stopped' ? 'default' : 'high';
  return { url, headers: { ...login, title: title.replace(/[^ -~]/g, '?'), priority }, body: clip(text, 1300) };
}
