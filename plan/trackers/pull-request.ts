import * as z from 'zod';
import { lastChars, plainText } from '../../core/text.ts';
import { authoredSchema, GitHubApi, unlessWithheld } from './github-api.ts';
import type { TrackerCommand } from './tracker.ts';

const LOG_SHOWN = 6000;
const RED = ['failure', 'timed_out', 'startup_failure', 'error'];
const text = z
  .string()
  .nullish()
  .transform((value) => value ?? '');

const pullSchema = z.object({
  state: z.string(),
  merged: z.boolean().nullish(),
  /** Null while GitHub works it out. */
  mergeable: z.boolean().nullish(),
  updated_at: text,
  comments: z.number().optional(),
  review_comments: z.number().optional(),
  head: z.object({ sha: z.string() }),
  base: z.object({ ref: z.string(), sha: text }),
});
export type Pull = z.infer<typeof pullSchema>;

const commentSchema = authoredSchema.extend({
  id: z.number(),
  body: text,
  html_url: text,
  /** Of a review. */
  state: text,
  /** The rest is of a comment on a line. */
  path: text,
  line: z.number().nullish(),
  diff_hunk: text,
  in_reply_to_id: z.number().nullish(),
});

/** `thread` is the id of the first comment on the same line, or null if it is on none. */
export type Comment = z.infer<typeof commentSchema> & { key: string; thread: number | null };

const checkRunSchema = z.object({
  id: z.number(),
  name: z.string(),
  conclusion: text,
  output: z.object({ title: text, summary: text, text }).nullish(),
});
const statusSchema = z.object({ context: z.string(), state: z.string(), description: text });

/** A job of CI: a check run, or a commit's status. */
export interface Job {
  name: string;
  state: 'green' | 'red' | 'pending' | 'cancelled';
  /** Null for a status, which has no log on GitHub. */
  id: number | null;
  summary: string;
}

/** One pull request of a folder's repository. */
export class PullRequest {
  readonly api: GitHubApi;
  private readonly number: string;

  constructor(url: string, folder: string, trusted?: readonly string[]) {
    this.api = new GitHubApi(folder, trusted);
    this.number = /\/pull\/(\d+)/.exec(url)?.[1] ?? '';
  }

  read(): Promise<Pull> {
    return this.api.read(`pulls/${this.number}`, pullSchema);
  }

  /** The comments on lines, the words of reviews that do not approve, and the conversation. */
  async comments(): Promise<Comment[]> {
    const list = async (kind: string, path: string): Promise<Comment[]> =>
      (await this.api.pages(path, z.array(commentSchema))).map((one) => ({
        ...one,
        key: `${kind}-${one.id}`,
        thread: kind === 'line' ? (one.in_reply_to_id ?? one.id) : null,
      }));
    const reviews = await list('review', `pulls/${this.number}/reviews`);
    return [
      ...(await list('line', `pulls/${this.number}/comments`)),
      ...reviews.filter(({ state }) => state === 'CHANGES_REQUESTED' || state === 'COMMENTED'),
      ...(await list('comment', `issues/${this.number}/comments`)),
    ];
  }

  reply(thread: number | null, body: string): TrackerCommand {
    const path = thread ? `pulls/${this.number}/comments/${thread}/replies` : `issues/${this.number}/comments`;
    return this.api.comment(path, body);
  }

  /** The latest result of each job on a commit. */
  async jobsOn(commit: string): Promise<Job[]> {
    const runs = z.object({ check_runs: z.array(checkRunSchema) }).transform((page) => page.check_runs);
    const statuses = z.object({ statuses: z.array(statusSchema) }).transform((page) => page.statuses);
    const ofRuns = await unlessWithheld(this.api.pages(`commits/${commit}/check-runs`, runs));
    const ofStatuses = await unlessWithheld(this.api.pages(`commits/${commit}/status`, statuses));
    return [
      ...(ofRuns ?? []).map(({ id, name, conclusion, output }) => ({
        name,
        state: stateOf(conclusion),
        id,
        summary: [output?.title, output?.summary, output?.text].filter(Boolean).join('\n'),
      })),
      ...(ofStatuses ?? []).map(({ context, state, description }) => ({
        name: context,
        state: stateOf(state),
        id: null,
        summary: description,
      })),
    ];
  }

  /** The end of a job's log, up to its last error, or else what the job says of itself. */
  async logOf({ id, summary }: Job): Promise<string> {
    const whole = (id && (await unlessWithheld(this.api.get(`actions/jobs/${id}/logs`)))?.body) || summary;
    const error = whole.lastIndexOf('##[error]');
    const end = error < 0 ? -1 : whole.indexOf('\n', error);
    const log = (end < 0 ? whole : whole.slice(0, end)).slice(-10 * LOG_SHOWN);
    return lastChars(
      plainText(log)
        .replace(/^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?/gm, '')
        .trim(),
      LOG_SHOWN,
    );
  }
}

function stateOf(result: string): Job['state'] {
  if (RED.includes(result)) return 'red';
  return result === '' || result === 'pending' ? 'pending' : result === 'success' ? 'green' : 'cancelled';
}
