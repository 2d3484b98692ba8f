import { formatDuration } from '../../core/duration.ts';
import { Clock } from '../../core/policy/clock.ts';
import { describeEvent } from '../../core/status/event-text.ts';
import type { RunEvent } from '../../core/status/events.ts';
import { EXIT_CODES, EXIT_INTERRUPTED, EXIT_TERMINATED } from '../../core/status/exit-codes.ts';
import { isActive } from '../../core/status/status.ts';
import { blankView } from '../../core/status/view.ts';
import { countDone, countEvidence } from '../../core/tasks/task.ts';
import { count, dollars } from '../../core/text.ts';
import { KNOWN_FAILURES } from '../../store/dialogue.ts';
import { storeReply } from '../../store/messages.ts';
import { latestOutput } from '../output.ts';
import { findLocal, type RunRef, requireLocal } from '../runs.ts';
import { signal } from '../signal.ts';
import { type DetailedStatus, status } from '../status.ts';
import { finalStatus, watch } from '../watch.ts';
import { canAsk, confirm } from './confirm.ts';
import { takePart } from './dialogue.ts';
import { Display } from './display.ts';
import { KEYS_HINT, Keys } from './keys.ts';
import type { Live } from './live-rows.ts';
import { printJson } from './output.ts';

const REFRESH_MS = 250;
const CHANGES_TASKS: readonly RunEvent['type'][] = ['iteration', 'recorded', 'decision', 'section'];

export interface FollowFlags {
  json?: boolean;
  detach?: boolean;
  /** The warnings from before the first start have been shown then, and are not repeated. */
  isResumed?: boolean;
}

/**
 * Starts or resumes a run with `begin`, shows it until it ends, and gives the exit code. The terminal only watches:
 * Ctrl-C stops the run, and closing the terminal does not.
 */
export async function follow(
  begin: (say: (text: string) => void) => Promise<RunRef>,
  { json, detach, isResumed }: FollowFlags,
): Promise<number> {
  const since = Date.now();
  const display = new Display(json ? process.stderr : process.stdout);
  const beginning = begin((text) => display.printLine(text, 'quiet'));
  let interrupted = false;
  const onInterrupt = (): void => {
    display.printLine(
      interrupted ? 'Left. The run is still stopping: see `ralph status`.' : 'Stopping. The work so far is kept.',
      'notice',
    );
    if (interrupted) process.exit(EXIT_INTERRUPTED);
    interrupted = true;
    beginning.then((run) => signal(run, 'stop', { now: true })).catch(() => undefined);
  };
  const leave = (name: string, exitCode: number): void => {
    display.close();
    display.printLine(goesOn(name), 'notice');
    process.exit(exitCode);
  };
  const onTerminate = (): void => {
    void beginning.then(
      ({ name }) => leave(name, EXIT_TERMINATED),
      () => undefined,
    );
  };
  process.on('SIGINT', onInterrupt).on('SIGTERM', onTerminate);
  let keys: Keys | null = null;
  let refresher: NodeJS.Timeout | undefined;
  try {
    const run = await beginning;
    const first = await status(run);
    const local = findLocal(run);
    display.printLine(`Run ${first.name}${first.workdir ? ` in ${first.workdir}` : ''}`, 'heading');
    if (first.ui) display.printLine(`Temporal UI: ${first.ui}`, 'quiet');
    const live: Live = { view: blankView(first), tasks: first.tasks, output: null, hint: '' };
    let areTasksStale = false;
    const refresh = (): void => {
      if (local && areTasksStale) live.tasks = local.status(live.view).tasks;
      if (local && live.output) live.output = latestOutput(local, 100);
      areTasksStale = false;
    };
    if (display.isLive) refresher = setInterval(refresh, REFRESH_MS);
    if (canAsk() && !json && !detach) {
      live.hint = KEYS_HINT;
      keys = new Keys(run, display, {
        interrupt: onInterrupt,
        detach: () => leave(first.name, 0),
        toggleOutput: () =>
          void Object.assign(live, { output: live.output || !local ? null : latestOutput(local, 100) }),
      });
    }
    const clock = new Clock();
    let started = false;
    for await (const { event, view } of watch(run)) {
      clock.add(event);
      display.live = Object.assign(live, { view });
      areTasksStale ||= CHANGES_TASKS.includes(event.type);
      if (view.total === 0) Object.assign(view, countDone(first.tasks));
      const isNew = event.at >= since || (event.type === 'warning' && !started && !isResumed);
      started ||= event.type === 'started';
      const described = isNew && event.type !== 'ended' ? describeEvent(event) : null;
      if (described) display.printLine(described.text, described.tone);
      if (event.type === 'question' && isNew) await keys?.ask(() => answer(run, event));
      if (event.type === 'dialogue' && local && isNew) await keys?.ask(() => takePart(local, event));
      // A queued run has said what it waits for by then.
      if (detach && started && (!first.after || event.type !== 'started')) break;
    }
    await keys?.close();
    const final = detach ? await status(run) : await finalStatus(run, display.live?.view);
    display.close();
    // Like the iterations and the cost, the time is the whole run's. A run on another machine has no events to tell it.
    printSummary(display, final, local ? clock.total : Date.now() - since);
    if (json) printJson(final);
    if (detach) return 0;
    return interrupted && final.state === 'stopped' ? EXIT_INTERRUPTED : EXIT_CODES[final.state];
  } finally {
    process.off('SIGINT', onInterrupt).off('SIGTERM', onTerminate);
    clearInterval(refresher);
    await keys?.close();
    display.close();
  }
}

async function answer(run: RunRef, { text, until }: { text: string; until: number }): Promise<void> {
  const { home, definition } = requireLocal(run);
  const isYes = await confirm(`  ${text}`, false, until - Date.now());
  await storeReply(home, definition.key, KNOWN_FAILURES, { kind: isYes ? 'yes' : 'no' });
}

function printSummary(display: Display, final: DetailedStatus, elapsedMs: number): void {
  if (isActive(final.state)) {
    display.printLine(goesOn(final.name));
    return;
  }
  const { done, total } = countDone(final.tasks);
  const evidence = countEvidence(final.tasks);
  display.printLine('');
  display.printLine(`${final.state}: ${final.reason}`, final.state === 'done' ? 'good' : 'bad');
  display.printLine(
    `${done}/${total} tasks${evidence && ` (${evidence})`} · ${count(final.iterations, 'iteration')} · ${formatDuration(elapsedMs)} · cost ${dollars(final.costUsd)}`,
  );
  for (const text of final.handoff) display.printLine(text);
}

function goesOn(name: string): string {
  return `The run goes on in the background. Follow it with \`ralph logs ${name} --follow\`, or end it with \`ralph stop ${name}\`.`;
}
