import { TemporalFailure } from '@temporalio/workflow';
import { UsageError } from '../core/errors.ts';

/**
 * Lets a failed activity, a failed child workflow or bad input pass, and throws anything else. That is a bug in workflow
 * code. Thrown, it fails only the workflow task, which Temporal retries until a mended worker can go on.
 */
export function throwIfBug(error: unknown): void {
  if (!(error instanceof TemporalFailure || error instanceof UsageError)) throw error;
}
