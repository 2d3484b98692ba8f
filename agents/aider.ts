import { join, relative } from 'node:path';
import { readText } from '../system/disk/files.ts';
import { isInside } from '../system/disk/paths.ts';
import { type Adapter, addTokens, flag } from './adapter.ts';
import { classifyFault } from './faults.ts';

const LOGIN = "Set your provider's API key for aider";
const STATUSES: Record<string, number> = {
  Authentication: 401,
  PermissionDenied: 403,
  NotFound: 404,
  RateLimit: 429,
  InternalServer: 500,
  BadGateway: 502,
  ServiceUnavailable: 503,
  APIConnection: 503,
  Timeout: 504,
};
const USAGE =
  /^Tokens: ([\d.]+k?) sent.*?, ([\d.]+k?) received\.(?:\s+Cost: \$[\d.]+ message, \$([\d.]+) session\.)?/gm;
/** What it prints in place of the usage line when a reply is cut off. */
const CUT_REPLY = /^Input tokens: ~([\d,]+) of .*\nOutput tokens: ~([\d,]+) of /gm;
/** The lines about itself and its files that it prints between the model's replies. */
const OWN_LINE =
  /^(Aider v\d|(Main model|Model|Weak model|Editor model|Git repo|Repo-map|Cur working dir|Git working dir): |Note: in-chat filenames|Added \S+ to the chat|Analytics have been|Warning: Input is not a terminal|Tokens: [\d.]+k? sent|Cost: \$)/;
/** The files that the prompt names, which it lists before the first reply. A name above a code block is the reply's own. */
const NAMED_FILES = /^(?:\s*[\w./-]+\.\w+\n(?!```))+/;

export const aider: Adapter = {
  name: 'aider',
  install: 'python3 -m pip install aider-install && aider-install',
  login: LOGIN,
  reads: ['.aider.conf.yml', '.aider.model.settings.yml', '.aider.model.metadata.json'],
  variables: /^AIDER_|_API_(KEY|BASE)$/,
  cost: 'reported',
  capsCalls: false,
  mcp: false,
  efforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh'],
  onlyEdits: true,
  // It takes whatever line stands above a code block for the name of a file, also "Here is the code".
  isAccident: (path) => /\s[^./]*$|^(Output|Example|Usage|Explanation|Solution|Code|Tests?)$/.test(path),
  caches: /^\.aider\.tags\.cache\.v\d+$/,

  // `--yes-always` would also agree to analytics, to `git init`, and to opening each link of an error in a browser.
  invoke: ({ access, model, effort, scratch, gitRoot, enginesFiles }) => ({
    // It breaks lines at the terminal's width, even in the middle of a word.
    env: { BROWSER: 'true', COLUMNS: '100000' },
    files: gitRoot ? { [join(scratch, 'aiderignore')]: ignoreFile(gitRoot, enginesFiles) } : {},
    args: [
      ...['--message-file', '/dev/stdin', '--yes-always', '--no-pretty', '--no-stream', '--no-fancy-input'],
      ...['--no-auto-commits', '--no-dirty-commits', '--no-gitignore', '--no-suggest-shell-commands'],
      ...['--no-detect-urls', '--no-analytics', '--no-check-update', '--no-show-release-notes'],
      ...['--no-show-model-warnings', ...(gitRoot ? ['--aiderignore', join(scratch, 'aiderignore')] : ['--no-git'])],
      ...['--chat-history-file', join(scratch, 'aider-chat.md'), '--input-history-file', join(scratch, 'aider-input')],
      ...flag('--model', model),
      ...flag('--reasoning-effort', effort),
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
    for (const [, sent = '', received = ''] of stdout.matchAll(CUT_REPLY)) {
      const [input, written] = [sent, received].map((text) => Number(text.replaceAll(',', '')));
      output.tokens = addTokens(output.tokens, { input, output: written });
      output.warnings.push(
        "a reply was cut off at the model's limit of tokens, and Aider applies no edit from such a reply",
      );
    }
    const last = usages.at(-1)?.index;
    const said = stdout.slice(0, last).split('\n');
    output.message = said
      .filter((line) => !OWN_LINE.test(line))
      .join('\n')
      .replace(NAMED_FILES, '')
      .trim();
    output.model = /^(?:Main model|Model): (\S+)/m.exec(stdout)?.[1] ?? null;
    const error = [...stdout.slice(last).matchAll(/^litellm\.(\w+?)(?:Error)?: .*/gm)].at(-1);
    if (error) output.fault = classifyFault(STATUSES[error[1] ?? ''], error[0], LOGIN);
  },
};

/**
 * Aider sends the model every tracked file that the prompt or a reply names, as one to edit. That would be the plan and
 * the growing records in every call, so they are added to what the repository's own `.aiderignore` hides.
 */
function ignoreFile(root: string, hidden: readonly string[]): string {
  const patterns = hidden
    .filter((path) => isInside(root, path))
    .map((path) => `/${relative(root, path).replace(/[[\]*?\\]/g, '\\$&')}`);
  return [readText(join(root, '.aiderignore')), ...patterns, ''].join('\n');
}
