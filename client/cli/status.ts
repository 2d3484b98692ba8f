import { aroundFirstOpen } from '../../core/lists.ts';
import { isLive } from '../../core/status/status.ts';
import { describeMetric } from '../../core/tasks/metric.ts';
import { countDone, countEvidence } from '../../core/tasks/task.ts';
import { dollars, oneLine } from '../../core/text.ts';
import { unreadableRuns } from '../../store/runs.ts';
import { type DetailedStatus, hasNoWorker, list, status as statusOf } from '../status.ts';
import { columns, print, printJson } from './output.ts';

const ROWS_SHOWN = 40;

export async function status(name: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const found = name ? await statusOf(name) : list();
  for (const { problem } of name ? [] : unreadableRuns())
    print(`A run is left out: ${problem}`, 'notice', process.stderr);
  if (json) printJson(found);
  else if (Array.isArray(found)) printTable(found);
  else printRun(found);
  return 0;
}

function progressOf({ tasks }: DetailedStatus): string {
  const { done, total } = countDone(tasks);
  return `${done}/${total}`;
}

function printTable(runs: readonly DetailedStatus[]): void {
  if (runs.length === 0) {
    print('There are no runs yet. Start one with `ralph run`.');
    return;
  }
  const stateOf = (run: DetailedStatus): string => (hasNoWorker(run) ? `${run.state} (no worker)` : run.state);
  const rows = runs.map((run) => [
    run.name,
    stateOf(run),
    progressOf(run),
    String(run.iterations),
    run.costUsd === null ? '-' : dollars(run.costUsd),
    run.workdir ?? '',
  ]);
  for (const [index, row] of columns([['NAME', 'STATE', 'TASKS', 'ITERATIONS', 'COST', 'FOLDER'], ...rows]).entries())
    print(row, index === 0 ? 'heading' : 'plain');
}

function printRun(run: DetailedStatus): void {
  print(`${run.name}: ${run.state}${run.phase ? ` (${run.phase})` : ''}`, 'heading');
  if (run.reason) print(run.reason);
  if (isLive(run.state) && !run.workerAlive)
    print(`No worker is alive for this run. Continue it with \`ralph resume ${run.name}\`.`, 'notice');
  const facts = [
    ['Tasks', progressOf(run)],
    ['Iterations', String(run.iterations)],
    ['Metric', run.metric ? describeMetric(run.metric) : ''],
    ['Cost', dollars(run.costUsd)],
    ['Verified', run.state === 'done' ? (run.verified ? 'yes' : 'no') : ''],
    ['Evidence', countEvidence(run.tasks)],
    ['Fresh checkout', run.freshCheckout ?? ''],
    ['Now', run.workerAlive ? oneLine(run.doing) : ''],
    ['Folder', run.workdir ?? ''],
    ['Branch', run.branch ?? ''],
    ['Pull request', run.pullRequest ?? ''],
    ['After', run.after ?? ''],
    ['Temporal UI', run.ui ?? ''],
  ];
  for (const row of columns(facts.filter(([, value]) => value))) print(`  ${row}`);
  for (const text of run.pending) print(`  Pending: ${text}`, 'notice');
  const rows =
    run.components.length > 0
      ? run.components.map(({ name, state, iterations }) => [state, name, `${iterations} iterations`])
      : run.tasks.map(({ status: state, id, title, evidence }) => [
          state,
          id,
          `${oneLine(title, 100)}${evidence ? ` (${evidence})` : ''}`,
        ]);
  print('');
  for (const row of columns(aroundFirstOpen(rows, ([state = '']) => state, ROWS_SHOWN))) print(`  ${row}`);
  if (rows.length > ROWS_SHOWN) print(`  and ${rows.length - ROWS_SHOWN} more: add --json for all`, 'quiet');
  for (const { text } of run.attention.filter(({ kind }) => kind === 'scenario')) print(`  ${text}`, 'notice');
  if (run.handoff.length > 0) print(`\n${run.handoff.join('\n')}`);
}
