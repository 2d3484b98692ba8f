import * as z from 'zod';
import { type LeftOut, MAX_TASKS } from '../../core/tasks/plan.ts';
import { oneLine } from '../../core/text.ts';
import { authoredSchema, errorOfWrite, GitHubApi, loginOf, unlessWithheld } from './github-api.ts';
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
  url: z.string().default(''),
  assignees: z.array(z.object({ login: z.string() })).nullish(),
  sub_issues_summary: z.object({ total: z.number(), completed: z.number() }).nullish(),
  issue_dependencies_summary: z.object({ blocked_by: z.number() }).nullish(),
});
type Listed = z.infer<typeof issueSchema>;
/** It may be another repository's, so its URL tells which it is. */
const blockerSchema = z.object({ number: z.number(), url: z.string(), state: z.string() });
const eventSchema = z.object({ event: z.string().nullish(), created_at: z.string().default('') });

/** The open issues with a label, oldest first, through `gh api`. The engine never closes one: its commit does, once it is pushed. */
export class GitHubIssues implements Tracker {
  readonly name: string;
  private readonly api: GitHubApi;
  private ownLogin: string | undefined;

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
    const all = [...new Map(listed.map((issue) => [issue.number, issue])).values()].filter((one) => !one.pull_request);
    const whyNot = new Map<Listed, string>();
    const blockers = new Map<Listed, z.infer<typeof blockerSchema>[]>();
    for (const one of all) {
      const why = await this.whyNotTaken(one);
      if (why) whyNot.set(one, why);
      if (why || !one.issue_dependencies_summary?.blocked_by) continue;
      const linked = await this.api.pages(`issues/${one.number}/dependencies/blocked_by`, z.array(blockerSchema));
      blockers.set(
        one,
        linked.filter(({ state }) => state === 'open'),
      );
    }
    // What waits for an issue that is left out is left out too, and so is what waits in a circle.
    const taken = new Set(all.filter((one) => !whyNot.has(one) && !blockers.has(one)).map(({ url }) => url));
    const missing = (one: Listed): number | undefined => blockers.get(one)?.find(({ url }) => !taken.has(url))?.number;
    for (let size = -1; size < taken.size; ) {
      size = taken.size;
      for (const one of blockers.keys()) if (!missing(one)) taken.add(one.url);
    }
    for (const one of blockers.keys())
      if (missing(one)) whyNot.set(one, `it is blocked by #${missing(one)}, which this run does not take`);
    return {
      issues: all
        .filter((one) => !whyNot.has(one))
        .map((one) => ({
          id: `GH-${one.number}`,
          reference: `#${one.number}`,
          title: one.title,
          text: one.body ?? '',
          createdAt: Date.parse(one.created_at) || 0,
          dependsOn: (blockers.get(one) ?? []).map(({ number }) => `GH-${number}`),
          wasReopened: one.state_reason === 'reopened',
        })),
      leftOut: [...whyNot].map(([one, why]) => ({ line: 0, text: `#${one.number} ${oneLine(one.title, 120)}`, why })),
    };
  }

  private async whyNotTaken(issue: Listed): Promise<string | null> {
    const mayWrite = await this.api.isFromWriter(issue);
    const problem =
      mayWrite === null ? 'may not be able to write here, and only who can push may ask' : 'cannot write here';
    if (!mayWrite) return `its author ${oneLine(loginOf(issue), 60)} ${problem}. --trust-author takes it`;
    const { total = 0, completed = 0 } = issue.sub_issues_summary ?? {};
    if (completed < total) return 'it has open sub-issues, which are its work';
    const assignees = issue.assignees?.map(({ login }) => login) ?? [];
    if (assignees.length === 0) return null;
    // An app's token, as in GitHub Actions, is no user's.
    this.ownLogin ??= (await unlessWithheld(this.api.read('/user', z.object({ login: z.string() }))))?.login ?? '';
    return assignees.includes(this.ownLogin) ? null : `it is assigned to ${oneLine(assignees.join(', '), 120)}`;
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
