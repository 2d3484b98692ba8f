import * as z from 'zod';
import { type LeftOut, MAX_TASKS } from '../../core/plan.ts';
import { oneLine } from '../../core/text.ts';
import { authoredSchema, errorOfWrite, GitHubApi, loginOf } from './github-api.ts';
import { commentOn } from './program.ts';
import {
  type ClosingCommit,
  type Issue,
  markOf,
  type Tracker,
  type TrackerCommand,
  type WriteBack,
} from './tracker.ts';

const issueSchema = authoredSchema.extend({
  number: z.number().int(),
  title: z.string(),
  body: z.string().nullish(),
  created_at: z.string().default(''),
  state_reason: z.string().nullish(),
  pull_request: z.unknown().optional(),
});
const eventSchema = z.object({ event: z.string().nullish(), created_at: z.string().default('') });

/** The open issues with a label, oldest first, through `gh api`. The engine never closes one: its commit does, once it is pushed. */
export class GitHubIssues implements Tracker {
  readonly name: string;
  private readonly api: GitHubApi;

  /** `trusted` are logins whose issues are taken although they cannot write to the repository. */
  constructor(
    folder: string,
    private readonly label: string,
    trusted: readonly string[],
  ) {
    this.api = new GitHubApi(folder, trusted);
    this.name = `the GitHub issues labelled "${oneLine(label, 60)}"`;
  }

  async list(): Promise<{ issues: Issue[]; leftOut: LeftOut[] }> {
    const query = `labels=${encodeURIComponent(this.label)}&state=open&sort=created&direction=asc&`;
    const listed = await this.api.pages(
      'issues',
      z.array(issueSchema),
      query,
      ` A run takes ${MAX_TASKS}, so use a narrower label.`,
    );
    const found = { issues: [] as Issue[], leftOut: [] as LeftOut[] };
    for (const one of new Map(listed.map((issue) => [issue.number, issue])).values()) {
      if (one.pull_request) continue;
      const [reference, login] = [`#${one.number}`, loginOf(one)];
      const mayWrite = await this.api.isFromWriter(one);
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
    const events = wasReopened ? await this.api.pages(`issues/${reference.slice(1)}/events`, z.array(eventSchema)) : [];
    return events.some(({ event, created_at }) => event === 'reopened' && Date.parse(created_at) > commit.time);
  }

  async missingWrites(write: WriteBack): Promise<Record<string, TrackerCommand>> {
    const path = `issues/${write.reference.slice(1)}/comments`;
    const comments = await this.api.pages(path, z.array(z.object({ body: z.string().nullish() })));
    if (comments.some(({ body }) => body?.includes(markOf(write)))) return {};
    const body = commentOn(write, ' GitHub closes this issue when that commit reaches the default branch.');
    return { comment: this.api.comment(path, body) };
  }

  errorOf = errorOfWrite;
}
