export const SEARCH_ATTRIBUTES = { RalphState: 'Keyword', RalphTask: 'Keyword', RalphCostUsd: 'Double' } as const;

/** The task queue on which long-lived workers take runs that were started elsewhere. */
export const SHARED_QUEUE = 'ralph';

/** The task queue of the workers that serve a directory and everything under it. */
export function directoryQueue(directory: string): string {
  return `ralph@${directory}`;
}
