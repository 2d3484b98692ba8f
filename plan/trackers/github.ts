import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { type LeftOut, MAX_TASKS } from '../../core/plan.ts';
import { oneLine } from '../../core/text.ts';
import { ask, commentOn, parseAnswer } from './program.ts';
import {
  type ClosingCommit,
  type Issue,
  markOf,
  type Tracker,
  type TrackerCommand,
  TrackerError,
  type WriteBack,
} from './tracker.ts';

const PAGE = 100;
/** With pull requests and strangers' issues, a list may be longer than the limit on tasks. */
const MOST_PAGES = 50;
const PERMISSION_HOLDS_MS = 10 * 60_000;
const REPOSITORY = 'repos/{owner}/{repo}';
const ENV = { GH_PROMPT_DISABLED: '1', NO_COLOR: '1', CLICOLOR_FORCE: '0', GH_FORCE_TTY: '' };
const EXIT_NOT_LOGGED_IN = 4;

const issueSchema = z.object({
  number: z.number().int(),
  title: z.string(),
  body: z.string().nullish(),
  created_at: z.string().default(''),
  state_reason: z.string().nullish(),
  user: z.object({ login: z.string() }).nullish(),
  author_association: z.string().nullish(),
  pull_request: z.unknown().optional(),
});
const eventSchema = z.object({ event: z.string().nullish(), created_at: z.string().default('') });

/** The open issues with a label, oldest first, through `gh api`. The engine never closes one: its commit does, once it is pushed. */
export class GitHubIssues implements Tracker {
  readonly name: string;
  private readonly writers = new Map<string, { canWrite: boolean | null; askedAt: number }>();

  /** `trusted` are logins whose issues are taken although they cannot write to the repository. */
  constructor(
    private readonly folder: string,
    private readonly label: string,
    private readonly trusted: readonly string[],
  ) {
    this.name = `the GitHub issues labelled "${oneLine(label, 60)}"`;
  }

  async list(): Promise<{ issues: Issue[]; leftOut: LeftOut[] }> {
    const query = `labels=${encodeURIComponent(this.label)}&state=open&sort=created&direction=asc&`;
    const listed = await this.pages('issues', issueSchema, query);
    const found = { issues: [] as Issue[], leftOut: [] as LeftOut[] };
    for (const one of new Map(listed.map((issue) => [issue.number, issue])).values()) {
      if (one.pull_request) continue;
      const [reference, login] = [`#${one.number}`, one.user?.login ?? 'ghost'];
      const mayWrite = one.author_association === 'OWNER' || (await this.isTrusted(login));
      const problem =
        mayWrite === null ? 'may not be able to write here, and only who can push may ask' : 'cannot write here';
      if (mayWrite)
        found.issues.push({
          id: `GH-${one.number}`,
          reference,
          title: one.title,
          text: one.body ?? '',
          createdAt: Date.parse(one.created_at) || 0,
          dependsOn: [],
          wasReopened: one.state_reason === 'reopened',
        });
      else
        found.leftOut.push({
          line: 0,
          text: `${reference} ${oneLine(one.title, 120)}`,
          why: `its author ${oneLine(login, 60)} ${problem}. --trust-author takes it`,
        });
    }
    return found;
  }

  async isOpenAgain({ reference, wasReopened }: Issue, commit: ClosingCommit): Promise<boolean> {
    const events = wasReopened ? await this.pages(`issues/${reference.slice(1)}/events`, eventSchema) : [];
    return events.some(({ event, created_at }) => event === 'reopened' && Date.parse(created_at) > commit.time);
  }

  async missingWrites(write: WriteBack): Promise<Record<string, TrackerCommand>> {
    const path = `issues/${write.reference.slice(1)}/comments`;
    const comments = await this.pages(path, z.object({ body: z.string().nullish() }));
    if (comments.some(({ body }) => body?.includes(markOf(write)))) return {};
    const body = commentOn(write, ' GitHub closes this issue when that commit reaches the default branch.');
    const argv = ['gh', 'api', '--include', '--method', 'POST', `${REPOSITORY}/${path}`, '--input', '-'];
    return { comment: { argv, stdin: JSON.stringify({ body }), env: ENV } };
  }

  errorOf(output: string): TrackerError {
    return errorOf(output, oneLine(output.slice(Math.max(0, output.lastIndexOf('gh: '))), 400));
  }

  /** A member or a collaborator may have only the right to read, so GitHub is asked. Null if it will not tell. */
  private async isTrusted(login: string): Promise<boolean | null> {
    if (this.trusted.some((one) => one === '*' || one.toLowerCase() === login.toLowerCase())) return true;
    const known = this.writers.get(login);
    if (known && Date.now() - known.askedAt < PERMISSION_HOLDS_MS) return known.canWrite;
    const canWrite = await this.get(`collaborators/${encodeURIComponent(login)}/permission`).then(
      ({ body }) =>
        /^(admin|maintain|write)$/.test(parseAnswer(body, z.object({ permission: z.string() }), 'gh').permission),
      (error: unknown) => {
        if (!(error instanceof TrackerError) || error.kind !== 'refused') throw error;
        return error.message.includes('HTTP 404') ? false : null;
      },
    );
    this.writers.set(login, { canWrite, askedAt: Date.now() });
    return canWrite;
  }

  private async pages<T>(path: string, schema: z.ZodType<T>, query = ''): Promise<T[]> {
    const all: T[] = [];
    // For long lists the link to the next page holds a cursor, so that link is followed.
    let parameters: string | undefined = `${query}per_page=${PAGE}`;
    for (let page = 0; parameters !== undefined; page++) {
      if (page === MOST_PAGES)
        throw new UsageError(
          `There are more than ${MOST_PAGES * PAGE} of ${this.name}, and a run takes ${MAX_TASKS}. Use a narrower label.`,
        );
      const { head, body } = await this.get(`${path}?${parameters}`);
      all.push(...parseAnswer(body, z.array(schema), 'gh'));
      parameters = /^link:.*?<[^>?]*\?([^>]*)>; *rel="next"/im.exec(head)?.[1];
    }
    return all;
  }

  private async get(path: string): Promise<{ head: string; body: string }> {
    const command = { argv: ['gh', 'api', '--include', `${REPOSITORY}/${path}`], env: ENV };
    const { stdout, complaint, exitCode } = await ask(
      command,
      this.folder,
      'Install the GitHub CLI, and run `gh auth login`.',
    );
    if (exitCode === EXIT_NOT_LOGGED_IN) throw new TrackerError('gh is not logged in. Run `gh auth login`', 'login');
    if (complaint !== null) throw errorOf(stdout, complaint);
    const head = /^HTTP\/[\s\S]*?\r?\n\r?\n/.exec(stdout)?.[0] ?? '';
    return { head, body: stdout.slice(head.length) };
  }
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
