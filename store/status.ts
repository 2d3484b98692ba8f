import { blankStatus } from '../core/status.ts';
import { applyEvent, blankView, type RunView } from '../core/view.ts';
import type { RunDefinition } from './definition.ts';
import { runDirectory } from './home.ts';
import { eventReader } from './journal.ts';

export function viewOf(home: string, definition: RunDefinition): RunView {
  const view = blankView(blankStatus(definition.name, definition.workflowId));
  for (const event of eventReader(runDirectory(home, definition.key))()) applyEvent(view, event);
  return view;
}
