/** Bad usage, configuration or plan. The message names the fault and its fix, and is shown without a stack trace. */
export class UsageError extends Error {
  override name = 'UsageError';
}

/** The innermost message of an error: Temporal wraps an activity's failure in layers that say nothing. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause instanceof Error && !(error instanceof UsageError) ? messageOf(error.cause) : error.message;
}

export function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | null)?.code;
}

/** Null where the work throws a `UsageError`, as on a plan that a person is still mending. */
export function unlessRefused<T>(work: () => T): T | null {
  try {
    return work();
  } catch (error) {
    if (error instanceof UsageError) return null;
    throw error;
  }
}

/** The parsers of JSON and YAML call themselves for each level, so a file that is nested deeply enough ends their stack. */
export function refuseIfTooDeep<T>(file: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof RangeError && error.message.includes('call stack'))) throw error;
    throw new UsageError(`${file}:1: its values are nested too deeply. Check the brackets and the indentation.`);
  }
}
