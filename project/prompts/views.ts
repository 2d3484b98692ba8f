import { join } from 'node:path';
import { rulesFor } from '../../core/origins.ts';
import type { Task } from '../../core/task.ts';
import { clip, fenced } from '../../core/text.ts';
import type { Attempt } from '../../store/attempt.ts';
import type { Facts } from '../../store/facts.ts';
import type { RunWithPlan } from '../../store/tasks.ts';
import { isFile } from '../../system/disk/files.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { readUserText } from '../../system/disk/user-text.ts';
import { readMemories } from './memory.ts';
import { render } from './render.ts';

// What the templates can show. Every part that grows with a run has a bound, so a prompt's size stays steady.

const SPEC_LIMIT = 24_000;
const NOTES_LIMIT = 12_000;
const DESCRIPTION_LIMIT = 1_500_000;

/** The part that does not change from one iteration to the next. It comes first, where providers can cache it. */
export function projectView({ definition }: RunWithPlan, gates: readonly string[], suite: string | null): object {
  const { files, workdir, options } = definition;
  const name = (path: string): string => displayPath(workdir, path);
  let room = SPEC_LIMIT;
  const specs = files.specs
    .filter(isFile)
    .slice(0, 30)
    .map((path) => {
      const text = readUserText(path).trim();
      const shownText = room > 0 ? bounded(text, room, name(path)) : '';
      room -= text.length;
      return { path: name(path), text: shownText };
    });
  const notes = [workdir, definition.repo.root].map((folder) => join(folder, 'AGENTS.md')).find(isFile);
  return {
    planPath: files.plan && name(files.plan),
    progressPath: !definition.child && name(files.progress),
    stopPath: name(files.stop[0]),
    manifestPath: name(join(files.scratch, 'manifest')),
    requireManifest: options.requireManifest,
    specs,
    agentNotes: notes && bounded(readUserText(notes).trim(), NOTES_LIMIT, 'AGENTS.md'),
    instructions: readUserText(files.prompt).trim(),
    gates: gates.length > 0 && fenced(gates.join('\n'), 'sh'),
    suite: suite && fenced(suite, 'sh'),
    context: definition.job.context,
  };
}

function bounded(text: string, limit: number, path: string): string {
  return text.length <= limit ? text : `${clip(text, limit)}\n\n(Cut here. Read ${path} for the rest.)`;
}

export function taskView(task: Task): object {
  return {
    id: task.id,
    title: task.title,
    description: clip(task.description, DESCRIPTION_LIMIT),
    files: task.files.join(', '),
    validation: task.validation && fenced(task.validation, 'sh'),
    judge: task.judge,
  };
}

/** Everything that an agent working on the task in hand is shown. */
export function attemptView(run: RunWithPlan, facts: Readonly<Facts>, attempt: Attempt): object {
  const { task, rootKey } = attempt;
  const { options } = run.definition;
  const list = (items: readonly string[]): string => items.map((item) => `- ${item}`).join('\n');
  return {
    ...projectView(run, attempt.gates, attempt.suite),
    task: taskView(task),
    position: attempt.position,
    inlineReview: options.review === 'inline',
    promise: rulesFor(task).openEnded && options.completionPromise,
    memories: readMemories(run),
    recent: list(facts.recent),
    feedback: facts.feedback[rootKey],
    remarks: list(facts.remarks),
    diagnosis: facts.diagnosis,
    handoff: facts.handoff,
    notes: list(attempt.notes),
  };
}

export function implementPrompt(run: RunWithPlan, facts: Readonly<Facts>, attempt: Attempt, reflect: boolean): string {
  return render(run.definition.files.templates, 'implement', { ...attemptView(run, facts, attempt), reflect });
}
