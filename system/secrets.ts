import { secretsInScope } from './secrets/scope.ts';

/** The text with `[redacted]` in the place of each secret. In an activity, that includes the values of its run's .env files. */
export function redact(text: string): string {
  return secretsInScope().redact(text);
}
