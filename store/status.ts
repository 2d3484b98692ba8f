import { blankStatus } from '../core/status.ts';
import { applyEvent, blankView, type RunView } from '../core/view.ts';
import type { RunRecord } from './definition.ts';
import { runDirectory } from './home.ts';
import { eventReader } from './journal.ts';

export function viewOf(home: string, record: RunRecord): RunView {
  const view = blankView(blankStatus(record.name, record.workflowId));
  for (const event of eventReader(runDirectory(home, record.key))()) applyEvent(view, event);
  return view;
}
