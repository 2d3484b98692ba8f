import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { ask, parseAnswer } from './program.ts';
import { type TrackerCommand, TrackerError } from './tracker.ts';

const PAGE = 100;
const MOST_PAGES = 50;
const PERMISSION_HOLDS_MS = 10 * 60_000;
const REPOSITORY = 'repos/{owner}/{repo}';
const ENV = { GH_PROMPT_DISABLED: '1', NO_COLOR: '1', CLICOLOR_FORCE: '0', GH_FORCE_TTY: '' };
const EXIT_NOT_LOGGED_IN = 4;

/** The fields by which an issue, a comment or a review names who wrote it. */
export const authoredSchema = z.object({
  user: z.object({ login: z.string() }).nullish(),
  author_association: z.string().nullish(),
});
export type Authored = z.infer<typeof authoredSchema>;

export const loginOf = ({ user }: Authored): string => user?.login ?? 'ghost';

/** GitHub's REST API for a folder's repository, through `gh api`. A path is below the repository's own, unless it begins with a slash. */
export class GitHubApi {
  private readonly writers = new Map<string, { canWrite: boolean | null; askedAt: number }>();

  /** `trusted` are logins that count although they cannot write to the repository. */
  constructor(
    private readonly folder: string,
    private readonly trusted: readonly string[] = [],
  ) {}

  /** A member or a collaborator may have only the right to read, so GitHub is asked. Null if it will not tell. */
  async isFromWriter(written: Authored): Promise<boolean | null> {
    const login = loginOf(written);
    if (written.author_association === 'OWNER') return true;
    if (this.trusted.some((one) => one === '*' || one.toLowerCase() === login.toLowerCase())) return true;
    const known = this.writers.get(login);
    if (known && Date.now() - known.askedAt < PERMISSION_HOLDS_MS) return known.canWrite;
    const path = `collaborators/${encodeURIComponent(login)}/permission`;
    const canWrite = await this.read(path, z.object({ permission: z.string() })).then(
      ({ permission }) => /^(admin|maintain|write)$/.test(permission),
      (error: unknown) => {
        if (!(error instanceof TrackerError) || error.kind !== 'refused') throw error;
        return error.message.includes('HTTP 404') ? false : null;
      },
    );
    this.writers.set(login, { canWrite, askedAt: Date.now() });
    return canWrite;
  }

  async read<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return parseAnswer((await this.get(path)).body, schema, 'gh');
  }

  /** Every page of a list. `advice` says what to do about one that is too long. */
  async pages<T>(path: string, schema: z.ZodType<T[]>, query = '', advice = ''): Promise<T[]> {
    const all: T[] = [];
    // For long lists the link to the next page holds a cursor, so that link is followed.
    let parameters: string | undefined = `${query}per_page=${PAGE}`;
    for (let page = 0; parameters !== undefined; page++) {
      if (page === MOST_PAGES) throw new UsageError(`GitHub lists more than ${MOST_PAGES * PAGE} ${path}.${advice}`);
      const { head, body } = await this.get(`${path}?${parameters}`);
      all.push(...parseAnswer(body, schema, 'gh'));
      parameters = /^link:.*?<[^>?]*\?([^>]*)>; *rel="next"/im.exec(head)?.[1];
    }
    return all;
  }

  /** The command that posts a comment. `errorOfWrite` tells what its failure means. */
  comment(path: string, body: string): TrackerCommand {
    const argv = ['gh', 'api', '--include', '--method', 'POST', `${REPOSITORY}/${path}`, '--input', '-'];
    return { argv, stdin: JSON.stringify({ body }), env: ENV };
  }

  async get(path: string, flags: readonly string[] = []): Promise<{ head: string; body: string }> {
    const command = {
      argv: ['gh', 'api', '--include', ...flags, path.startsWith('/') ? path.slice(1) : `${REPOSITORY}/${path}`],
      env: ENV,
    };
    const { stdout, complaint, exitCode } = await ask(
      command,
      this.folder,
      'Install the GitHub CLI, and run `gh auth login`.',
    );
    if (exitCode === EXIT_NOT_LOGGED_IN) throw new TrackerError('gh is not logged in. Run `gh auth login`', 'login');
    // A log has colours, which a recent gh prints only with a flag that an older one refuses.
    if (complaint?.includes('--allow-escape-sequences') && flags.length === 0)
      return this.get(path, ['--allow-escape-sequences']);
    if (complaint !== null) throw errorOf(stdout, complaint);
    const head = /^HTTP\/[\s\S]*?\r?\n\r?\n/.exec(stdout)?.[0] ?? '';
    return { head, body: stdout.slice(head.length) };
  }
}

export function errorOfWrite(output: string): TrackerError {
  return errorOf(output, oneLine(output.slice(Math.max(0, output.lastIndexOf('gh: '))), 400));
}

/** GitHub answers 403 both for a rate limit and for a lack of rights. */
function errorOf(response: string, complaint: string): TrackerError {
  const header = (name: string): number =>
    Number(new RegExp(`^${name}: *(\\d+)`, 'im').exec(response)?.[1] ?? Number.NaN);
  const status = Number(/^HTTP\/\S+ (\d+)/.exec(response)?.[1] ?? 0);
  if (status === 401) return new TrackerError(`${complaint}. Run \`gh auth login\``, 'login');
  const isSpent = header('x-ratelimit-remaining') === 0;
  if (status === 429 || (status === 403 && (isSpent || header('retry-after') >= 0 || /rate limit/i.test(complaint)))) {
    const reset = isSpent ? header('x-ratelimit-reset') * 1000 : Number.NaN;
    return new TrackerError(
      complaint,
      'down',
      Date.now() + header('retry-after') * 1000 || reset || Date.now() + 60_000,
    );
  }
  return new TrackerError(complaint, status >= 400 && status < 500 && status !== 408 ? 'refused' : 'down');
}

/** Null for what does not exist, has expired, or may not be read with this token. */
export function unlessWithheld<T>(answer: Promise<T>): Promise<T | null> {
  return answer.catch((error: unknown) => {
    if (error instanceof TrackerError && error.kind === 'refused') return null;
    throw error;
  });
}
