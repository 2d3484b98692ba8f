import { join } from 'node:path';
import type { PlanTask } from '../../core/tasks/plan.ts';
import { Reading } from '../markdown/reading.ts';
import type { Section } from '../markdown/sections.ts';
import { withQuotesHidden } from '../words/sentences.ts';
import { beside, isTasksFile, type MarkdownFormat, taskFilesUnder } from './format.ts';

// Spec Kit writes `- [ ] T012 [P] [US1] Create the model in src/user.py (depends on T010)`.

const TASK_LINE = /^[ \t]*[-*+][ \t]*\[.?\][ \t]*[*[]*T\d{3}/im;
const NUMBERED = /^[*[]*T\d/i;
const TAGS = /(?<=^\S+(?:[ \t]+\\?\[[\w-]+\\?\])*)[ \t]+\\?\[(?:P|US\d+)\\?\]/gi;
const DEPENDS = /\(depends on ([^)]*)\)/i;
const IDS = /\bT\d+\w?(?: ?[-–] ?T\d+)?\b/gi;
const PATH = /[\w.-]+(?:\/[\w.[\]-]+)*\.[a-z]{1,6}\b/g;

export const specKit: MarkdownFormat = {
  name: 'Spec Kit',
  plansIn: (project) => ['specs', '.specify/specs'].flatMap((folder) => taskFilesUnder(join(project, folder))),
  documentsOf: (plan) => [
    ...beside(plan, 'spec.md', 'plan.md', 'data-model.md', 'contracts', 'research.md', 'quickstart.md'),
    ...beside(plan, '../../.specify/memory/constitution.md'),
  ],

  read(text, file) {
    if (!isTasksFile(file) || !TASK_LINE.test(text)) return null;
    const reading = new Reading(specKit.name, text);
    const sectionOf = (index: number): Section | null => reading.sections.at[index] ?? null;
    const withTasks = new Set(
      reading.boxes.filter(({ rest }) => NUMBERED.test(rest)).map(({ index }) => sectionOf(index)),
    );
    if (withTasks.size === 0) return null;
    const nextWave = waves();
    for (const box of reading.boxes.filter(({ index }) => withTasks.has(sectionOf(index)))) {
      const task = reading.addBox(box, box.rest.slice(0, 200).replace(TAGS, '') + box.rest.slice(200));
      if (!task) continue;
      if (box.site.done === 'x') box.site.done = 'X';
      task.dependsOn.push(...(DEPENDS.exec(withQuotesHidden(task.title))?.[1]?.match(IDS) ?? []));
      const isParallel = (box.rest.slice(0, 200).match(TAGS) ?? []).some((tag) => /P/i.test(tag));
      task.wave = nextWave(task, isParallel);
    }
    return reading.finish('a box in a section without numbered tasks, left for a person');
  },
};

/** Tasks marked `[P]` that follow each other in one section are a wave, unless two of them name the same file. */
function waves(): (task: PlanTask, isParallel: boolean) => number {
  let wave = 0;
  let open: { phase: string | null; paths: Set<string> } | null = null;
  return ({ phase, title }, isParallel) => {
    const paths = title.match(PATH) ?? [];
    if (!isParallel || open?.phase !== phase || paths.some((path) => open?.paths.has(path))) {
      wave++;
      open = isParallel ? { phase, paths: new Set() } : null;
    }
    for (const path of paths) open?.paths.add(path);
    return wave;
  };
}
