import { rootIdOf } from '../tasks/task.ts';
import { addCost, type RunEvent, type Warning } from './events.ts';
import type { ComponentSummary, RunStatus } from './status.ts';

const WARNINGS_OF_A_KIND = 200;
const ABOUT_A_COMMIT: readonly Warning['kind'][] = ['accepted-change', 'dependency'];

/** The state of a run, as derived from its events. */
export interface RunView {
  status: RunStatus;
  startedAt: number;
  task: string;
  /** The task of the latest iteration, with the attempts at it in a row and what they have cost. */
  inHand: { id: string; attempt: number; costUsd: number | null } | null;
  done: number;
  total: number;
  /** What the agent or check is doing right now. */
  doing: string;
  /** The latest decision of the engine about the task in hand. */
  decision: string;
  /** With `--metric`, the best so far in words. */
  metric?: string;
  handoff: string[];
  /** The first of each kind. */
  warnings: Warning[];
  /** The positions of the notes that an implementer's prompt has had. */
  notesGiven: number[];
  rows: Map<string, { summary: ComponentSummary; stage: string; doing: string }>;
}

export function blankView(status: RunStatus): RunView {
  return {
    status,
    startedAt: 0,
    task: '',
    inHand: null,
    done: 0,
    total: 0,
    doing: '',
    decision: '',
    handoff: [],
    warnings: [],
    notesGiven: [],
    rows: new Map(),
  };
}

export function applyEvent(view: RunView, event: RunEvent): void {
  const { status } = view;
  if (event.type === 'called') status.costUsd = addCost(status.costUsd, event.call.costUsd);
  if (event.type === 'warning' && view.warnings.filter(({ kind }) => kind === event.kind).length < WARNINGS_OF_A_KIND)
    view.warnings.push(placed(event, view));
  if (event.type === 'undone')
    view.warnings = view.warnings.filter(
      ({ kind, task = '' }) => !(ABOUT_A_COMMIT.includes(kind) && event.tasks.includes(task)),
    );
  if (event.type === 'noted') view.notesGiven = [...new Set([...view.notesGiven, ...event.positions])];
  // Whatever follows a finished build is a loop's work.
  if (event.type === 'iteration' && !event.component) view.rows.clear();
  if (event.type === 'recorded' && event.takenIn)
    view.warnings = view.warnings.filter(({ leftOut = '' }) => !event.takenIn?.includes(leftOut));
  if (event.type === 'component') {
    view.rows.set(event.summary.name, { summary: event.summary, stage: event.stage, doing: '' });
  } else if (event.component) applyToRow(view, event.component, event);
  else applyToRun(view, event);
  if (event.component || event.type === 'component')
    view.doing = [...view.rows].flatMap(([name, { doing }]) => (doing ? `${name}: ${doing}` : [])).join('; ');
  if (view.rows.size > 0 && (event.type === 'component' || event.type === 'iteration')) {
    const summaries = [...view.rows.values()].map((row) => row.summary);
    status.components = summaries.filter(({ name }) => name !== 'integration');
    status.iterations = summaries.reduce((sum, { iterations }) => sum + iterations, 0);
    view.total = status.components.length;
    view.done = status.components.filter(({ state }) => state === 'done').length;
  }
}

/** A warning is about the task in hand. A component's loop has tasks of its own, so there it names the component. */
function placed({ text, kind, leftOut, component }: RunEvent & Warning, { inHand, status }: RunView): Warning {
  const task = component ?? (status.phase && inHand ? rootIdOf(inHand.id) : undefined);
  const isNamed = !component || text.startsWith(`${component} `);
  return { text: isNamed ? text : `${component}: ${text}`, kind, leftOut, task };
}

function applyToRow(view: RunView, component: string, event: RunEvent): void {
  const row = view.rows.get(component);
  if (!row) return;
  if (event.type === 'iteration') row.summary = { ...row.summary, iterations: row.summary.iterations + 1 };
  if (event.type === 'phase') row.stage = event.phase;
  if (event.type === 'waiting') row.stage = 'waiting';
  row.doing = doingAfter(event) ?? row.doing;
}

function applyToRun(view: RunView, event: RunEvent): void {
  const { status } = view;
  view.doing = doingAfter(event) ?? view.doing;
  if (status.state === 'waiting' && event.type !== 'warning') Object.assign(status, { state: 'running', reason: '' });
  switch (event.type) {
    case 'started':
      view.startedAt = event.at;
      view.handoff = [];
      if (event.resumed) view.warnings = view.warnings.filter(({ kind }) => kind !== 'iteration-cap');
      Object.assign(status, { state: 'running', reason: '' });
      break;
    case 'iteration':
      Object.assign(view, { task: `${event.task} ${event.title}`, done: event.done, total: event.total });
      Object.assign(status, { iterations: event.iteration, phase: 'analyze' });
      if (view.inHand?.id !== event.task) view.inHand = { id: event.task, attempt: 0, costUsd: null };
      view.inHand.attempt++;
      break;
    case 'called':
      if (view.inHand?.id === event.call.task) view.inHand.costUsd = addCost(view.inHand.costUsd, event.call.costUsd);
      break;
    case 'measured':
      view.metric = event.standing;
      break;
    case 'section':
      Object.assign(view, { task: event.text, inHand: null });
      break;
    case 'phase':
      status.phase = event.phase;
      break;
    case 'decision':
      view.decision = event.text;
      status.reason = event.text;
      break;
    case 'recorded':
      Object.assign(view, { done: event.done, total: event.total });
      if (event.result === 'verified') status.reason = view.decision = '';
      status.phase = null;
      break;
    case 'waiting':
      Object.assign(status, { state: 'waiting', reason: event.why });
      if (event.until === null) status.phase = null;
      else status.reason += `, until ${new Date(event.until).toISOString()}`;
      break;
    case 'ended':
      view.status = { ...event.status };
      view.handoff = event.handoff;
      break;
  }
}

function doingAfter(event: RunEvent): string | null {
  if (event.type === 'activity') return event.text;
  if (event.type === 'checking') return `$ ${event.command}`;
  if (event.type === 'calling') return `${event.agent} (${event.role})`;
  if (event.type === 'waiting') return event.why;
  if (event.type === 'dialogue') return 'waiting for an answer at its terminal';
  return ['called', 'checked', 'recorded', 'ended'].includes(event.type) ? '' : null;
}
