import { workflowInfo } from '@temporalio/workflow';

/** A short history replays quickly after a crash. */
const HISTORY_EVENTS = 1500;

/** Whether it is time to continue as new, or will be after more events. */
export function historyIsLong(moreEvents = 0): boolean {
  return workflowInfo().historyLength + moreEvents > HISTORY_EVENTS || workflowInfo().continueAsNewSuggested;
}

export function historyIsTooLong(): boolean {
  return historyIsLong(-HISTORY_EVENTS);
}
