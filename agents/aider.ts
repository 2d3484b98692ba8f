import { join } from 'node:path';
import { type Adapter, addTokens, flag } from './adapter.ts';
import { classifyFault } from './faults.ts';

const LOGIN = "Set your provider's API key for aider";
const STATUSES: Record<string, number> = { Authentication: 401, PermissionDenied: 403, NotFound: 404, RateLimit: 429 };
const USAGE =
  /^Tokens: ([\d.]+k?) sent.*?, ([\d.]+k?) received\.(?:\s+Cost: \$[\d.]+ message, \$([\d.]+) session\.)?/gm;

export const aider: Adapter = {
  name: 'aider',
  install: 'python3 -m pip install aider-install && aider-install',
  login: LOGIN,
  reads: ['.aider.conf.yml', '.aider.model.settings.yml'],
  cost: 'reported',
  capsCalls: false,
  mcp: false,

  invoke: ({ access, model, scratch }) => ({
    args: [
      ...['--message-file', '/dev/stdin', '--yes-always', '--no-pretty', '--no-stream', '--no-fancy-input'],
      ...[
        '--no-auto-commits',
        '--no-dirty-commits',
        '--no-gitignore',
        '--no-suggest-shell-commands',
        '--no-detect-urls',
      ],
      ...['--no-check-update', '--no-show-release-notes', '--no-show-model-warnings'],
      ...['--chat-history-file', join(scratch, 'aider-chat.md'), '--input-history-file', join(scratch, 'aider-input')],
      ...flag('--model', model),
      ...(access === 'edit' ? [] : ['--chat-mode', 'ask']),
    ],
  }),

  // Aider has no structured output, and exits 0 after an API error. A usage line is printed only for an answered
  // request, so an error line counts only after the last of those, where it cannot be the model's own words.
  parseEnding(output, { stdout }) {
    const amount = (text = ''): number => Number.parseFloat(text) * (text.endsWith('k') ? 1000 : 1);
    const usages = [...stdout.matchAll(USAGE)];
    for (const [, sent, received, session] of usages) {
      output.tokens = addTokens(output.tokens, { input: amount(sent), output: amount(received) });
      output.costUsd = session ? Number(session) : output.costUsd;
    }
    const last = usages.at(-1)?.index;
    output.message = stdout.slice(0, last).trim();
    output.model = /^(?:Main model|Model): (\S+)/m.exec(stdout)?.[1] ?? null;
    const error = [...stdout.slice(last).matchAll(/^litellm\.(\w+)Error: .*/gm)].at(-1);
    if (error) output.fault = classifyFault(STATUSES[error[1] ?? ''], error[0], LOGIN);
  },
};
