import { join } from 'node:path';
import { isFile } from '../../system/disk/files.ts';
import { Reading } from '../markdown/reading.ts';
import { taskSections } from '../markdown/task-sections.ts';
import { boxesOfWork } from '../markdown/unmarked.ts';
import { beside, isTasksFile, type MarkdownFormat, taskFilesUnder } from './format.ts';

// OpenSpec keeps a change in a folder, and writes `- [ ] 1.1 Add the field` under `## 1. The model`.

const NUMBERED_SECTION = /^##[ \t]*\d+\..*\s+[-*][ \t]*\[.?\][ \t]*\d+\.\d/m;
const ANY_BOX = /^[ \t]*[-*][ \t]*\[.?\]/m;

export const openSpec: MarkdownFormat = {
  name: 'OpenSpec',
  plansIn: (project) => taskFilesUnder(join(project, 'openspec', 'changes')),
  documentsOf: (plan) => beside(plan, 'proposal.md', 'design.md', 'specs', '../../project.md'),

  read(text, file) {
    if (!isTasksFile(file) || !ANY_BOX.test(text)) return null;
    const isInChange = file.includes('openspec/changes/') || beside(file, 'proposal.md').some(isFile);
    if (!isInChange && !NUMBERED_SECTION.test(text)) return null;
    const reading = new Reading(openSpec.name, text);
    // Boxes under task headings are steps, as in any other plan.
    if (!NUMBERED_SECTION.test(text) && taskSections(new Reading('', text)).length > 0) return null;
    for (const box of boxesOfWork(reading)) reading.addBox(box);
    return reading.finish();
  },
};
