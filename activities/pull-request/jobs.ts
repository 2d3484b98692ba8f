import { UsageError } from '../../core/errors.ts';
import { count, fenced, listSome, oneLine } from '../../core/text.ts';
import { MATERIAL } from '../../plan/trackers/index.ts';
import type { Job, Pull, PullRequest } from '../../plan/trackers/pull-request.ts';
import type { Following } from '../../store/snapshot-sections.ts';
import { digest } from '../../system/disk/digest.ts';
import { addTask } from '../records/backlog.ts';
import type { PhaseContext } from '../step/context.ts';

const MOST_LOGS = 4;

/**
 * Makes one task of the jobs that have failed on the pull request's last commit, since they often have one cause. Gives
 * whether any job is still to end.
 */
export async function takeUpJobs(context: PhaseContext, pull: PullRequest, { head, base }: Pull): Promise<boolean> {
  const { run, step, snapshot } = context;
  const { seen, fixes } = snapshot.following as Following;
  const jobs = await pull.jobsOn(head.sha);
  const keyOf = ({ name }: Job): string => `job ${head.sha} ${name}`;
  for (const { name, state } of jobs) if (state === 'green') delete fixes[digest(name)];
  const red = jobs.filter((job) => job.state === 'red' && !seen.includes(keyOf(job)));
  const ofBase = red.length > 0 ? await pull.jobsOn(base.sha || base.ref) : [];
  const onBase = (job: Job): Job['state'] | undefined => ofBase.find(({ name }) => name === job.name)?.state;
  for (const job of red.filter((one) => onBase(one) === 'red')) {
    seen.push(keyOf(job));
    step.logDecision(digest(keyOf(job)), `the job ${oneLine(job.name, 80)} fails on ${base.ref} too, so it is no task`);
  }
  const own = red.filter((job) => onBase(job) !== 'red' && onBase(job) !== 'pending');
  const names = listSome(
    own.map(({ name }) => oneLine(name, 80)),
    3,
  );
  if (own.some(({ name }) => (fixes[digest(name)] ?? 0) >= run.options.maxFailures)) {
    for (const { name } of own) delete fixes[digest(name)];
    throw new UsageError(
      `${names} still fails in CI after ${count(run.options.maxFailures, 'task')} for it. Mend it yourself, or resume for more`,
    );
  }
  if (own.length > 0) {
    const logs: string[] = [];
    for (const job of own.slice(0, MOST_LOGS))
      logs.push(
        fenced(`${oneLine(job.name, 200)}\n\n${(await pull.logOf(job)) || 'It has no log that can be read.'}`, 'text'),
      );
    const lead = `The finished work is in a pull request, whose CI has failed. The task is to mend the cause, with no job weakened. If the cause is not in this repository, nothing is to be changed. CI runs again once the work is pushed.\n\nEach block below has a job's name and the end of its log. ${MATERIAL}`;
    const description = run.secrets.redact([lead, ...logs].join('\n\n'));
    addTask(context, {
      origin: 'ci',
      key: `ci ${digest(own.map(keyOf).join())}`,
      title: `Mend the failure of ${names} in CI`,
      description,
    });
    seen.push(...own.map(keyOf));
    for (const { name } of own) fixes[digest(name)] = (fixes[digest(name)] ?? 0) + 1;
  }
  return jobs.some(({ state }) => state === 'pending') || red.some((job) => onBase(job) === 'pending');
}
