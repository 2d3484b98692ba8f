export const SEARCH_ATTRIBUTES = { RalphState: 'Keyword', RalphTask: 'Keyword', RalphCostUsd: 'Double' } as const;

/** The query that says whether a signal has come that is not yet confirmed, or whose note is not yet stored. */
export const HAS_SIGNALS_IN_HAND = 'hasSignalsInHand';

/** The task queue on which long-lived workers take runs that were started elsewhere. */
export const SHARED_QUEUE = 'ralph';

/** The task queue of the workers that serve a directory and everything under it. */
export function directoryQueue(directory: string): string {
  return `ralph@${directory}`;
}
