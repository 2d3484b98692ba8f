import { withoutLabelledLines } from '../../core/answers/answers.ts';
import { clip, fenced, oneLine } from '../../core/text.ts';
import { errorOfWrite, loginOf } from '../../plan/trackers/github-api.ts';
import { MATERIAL, visible } from '../../plan/trackers/index.ts';
import type { Comment, PullRequest } from '../../plan/trackers/pull-request.ts';
import type { Following } from '../../store/snapshot-sections.ts';
import { stateOf } from '../../store/task-state.ts';
import { addTask } from '../records/backlog.ts';
import { sendWrite } from '../records/tracked.ts';
import type { PhaseContext } from '../step/context.ts';

// A comment by someone who can write to the repository becomes a task, and gets one reply.

const LONGEST_TEXT = 20_000;
const MARK = '<!-- durable-ralph: reply to ';
const markOf = (key: string): string => `${MARK}${key} -->`;

export async function takeUpComments(
  context: PhaseContext,
  pull: PullRequest,
  comments: readonly Comment[],
): Promise<void> {
  const { step, snapshot } = context;
  const { seen, owed } = snapshot.following as Following;
  const said = comments.filter(({ body }) => !body.startsWith(MARK) && visible(body));
  for (const comment of said.filter(({ key }) => !seen.includes(key))) {
    const { key, thread, html_url: url, path, line } = comment;
    const login = oneLine(loginOf(comment), 60);
    const counts = await pull.api.isFromWriter(comment);
    const earlier: Comment[] = [];
    for (const one of counts && thread ? said.filter((other) => other.thread === thread && other.id < comment.id) : [])
      if (await pull.api.isFromWriter(one)) earlier.push(one);
    seen.push(key);
    if (!counts) {
      const why = counts === null ? 'GitHub will not say whether they can write here' : 'they cannot write here';
      step.logDecision(key, `a comment by ${login} is not taken, since ${why}`);
      continue;
    }
    const place = path && ` on ${oneLine(path, 120)}${line ? `:${line}` : ''}`;
    const title = `Address the comment by ${login}${place}`;
    addTask(context, { origin: 'comment', key, title, description: describe(comment, earlier) });
    owed.push({ key, thread, url });
  }
}

function describe({ body, diff_hunk: hunk }: Comment, earlier: readonly Comment[]): string {
  const block = (text: string): string => fenced(clip(visible(text), LONGEST_TEXT), 'text');
  return [
    `The finished work is in a pull request, and the block below is a comment on it. ${MATERIAL}`,
    block(body),
    ...(hunk ? ['It is on the last of these lines:', fenced(hunk.split('\n').slice(-12).join('\n'), 'diff')] : []),
    ...(earlier.length > 0 ? ['This was said there before:', block(earlier.map((one) => one.body).join('\n\n'))] : []),
    "If it asks for no change, none is to be made. Once that is approved, the implementer's final message is posted there as the reply, without its `Lesson:` and `Commit:` lines.",
  ].join('\n\n');
}

/** Replies to the comments whose tasks are done and pushed. GitHub is asked what it has, so no reply is made twice. */
export async function reply(context: PhaseContext, pull: PullRequest, comments: readonly Comment[]): Promise<void> {
  const { run, step, snapshot } = context;
  const following = snapshot.following as Following;
  for (const owed of following.owed) {
    const { key, thread, url } = owed;
    const { done } = stateOf(snapshot.tasks, key);
    if (!done) continue;
    if (!comments.some(({ body }) => body.startsWith(markOf(key)))) {
      const { tip } = snapshot.line;
      const commit = done.commit && ((await run.repo.contains(tip, done.commit)) ? done.commit : tip);
      const answer = withoutLabelledLines(done.answer ?? '');
      // An agent's words stand in a code block, where they mention nobody.
      const words = commit
        ? `Done in commit ${commit}.`
        : `No change was made at ${tip}.${answer ? `\n\n${fenced(answer, 'text')}` : ''}`;
      const body = run.secrets.redact(`${markOf(key)}\n${thread || !url ? '' : `About ${url}: `}${words}`);
      const failure = await sendWrite(step, `reply-${key}`, pull.reply(thread, body));
      const error = failure === null ? null : errorOfWrite(failure);
      if (error && error.kind !== 'refused') throw error;
      if (error) run.warn(`a comment on the pull request could not be answered: ${error.message}`);
    }
    following.owed = following.owed.filter((one) => one !== owed);
  }
}
