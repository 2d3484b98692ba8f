import { spawnSync } from 'node:child_process';
import { UsageError } from '../../core/errors.ts';
import { count } from '../../core/text.ts';
import { type Plan, parsePlan, refuseDoubts } from '../../plan/index.ts';
import { intentOf } from '../../plan/intent.ts';
import { draftFile, type Reply } from '../../store/dialogue.ts';
import { storeReply } from '../../store/messages.ts';
import type { StoredRun } from '../../store/runs.ts';
import { readUserText } from '../../system/disk/user-text.ts';
import { askLine } from './confirm.ts';
import { print } from './output.ts';
import { printTasks } from './tasks.ts';

/** Someone who starts a run and walks away wants it to go on. */
const PATIENCE_MS = 10 * 60_000;

/** Answers the planner's questions, or with none rules on its draft. */
export async function takePart(
  { home, definition, directory }: StoredRun,
  { id, questions }: { id: string; questions: string[] },
): Promise<void> {
  await storeReply(
    home,
    definition.key,
    id,
    await (questions.length > 0 ? answer(questions) : review(draftFile(directory))),
  );
}

async function answer(questions: readonly string[]): Promise<Reply> {
  print(`\nThe planner has ${count(questions.length, 'question')}. Enter leaves the choice to it.`, 'heading');
  const answers: string[] = [];
  for (const [index, question] of questions.entries()) {
    print(`\n${index + 1}. ${question}`);
    const typed = await askLine('> ', PATIENCE_MS);
    if (typed === 'cancelled') return { kind: 'stop' };
    if (typed === 'away') break;
    answers.push(typed.line);
  }
  return { kind: 'answers', answers };
}

async function review(file: string): Promise<Reply> {
  const drafted = readUserText(file);
  for (let shown = ''; ; ) {
    const text = readUserText(file);
    const plan = readDraft(text, file);
    if (plan && text !== shown) show(plan);
    shown = text;
    print(`${plan ? 'Enter approves it. ' : ''}Type e to edit it, q to stop, or say what to change.`, 'notice');
    const typed = await askLine('> ', PATIENCE_MS);
    if (typed === 'away') return plan && text !== drafted ? { kind: 'approve', text } : { kind: 'away' };
    if (typed === 'cancelled' || /^(q|quit|stop|n|no)$/i.test(typed.line)) return { kind: 'stop' };
    if (/^(e|edit)$/i.test(typed.line)) edit(file);
    else if (/^(|y|yes|a|approve|ok)$/i.test(typed.line)) {
      if (plan && readUserText(file) === text) return { kind: 'approve', text };
    }
    // A slip of one or two keys is not worth a call.
    else if (typed.line.length > 2) return { kind: 'revise', text, words: typed.line };
  }
}

function readDraft(text: string, file: string): Plan | null {
  try {
    return refuseDoubts(parsePlan(text, file), file);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    print(error.message, 'bad');
    return null;
  }
}

function show(plan: Plan): void {
  const { preamble } = intentOf(plan);
  print(`\nThe draft has ${count(plan.tasks.length, 'task')}:`, 'heading');
  if (preamble) print(`${preamble}\n`, 'quiet');
  printTasks(plan.tasks, plan.leftOut);
  for (const warning of plan.warnings) print(`Warning: ${warning}`, 'notice');
}

/** As with git, the editor may be a command with arguments. */
function edit(file: string): void {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
  const { status } = spawnSync('sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit' });
  if (status !== 0) print(`The editor failed. Set EDITOR, or edit ${file} by yourself and then press Enter.`, 'bad');
}
