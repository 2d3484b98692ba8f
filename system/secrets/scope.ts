import { AsyncLocalStorage } from 'node:async_hooks';
import { Secrets } from './known.ts';

// One worker may serve runs of several repositories, so each activity has its own run's secrets in scope.

const scope = new AsyncLocalStorage<Secrets>();
let outsideRuns: Secrets | undefined;

/** Has `redact` go by a run's secrets during `work`, and in all that it starts. */
export function withSecrets<T>(secrets: Secrets, work: () => T): T {
  return scope.run(secrets, work);
}

/** The secrets of the run in scope. Outside any run, no value is known but those in this process's environment. */
export function secretsInScope(): Secrets {
  outsideRuns ??= new Secrets();
  return scope.getStore() ?? outsideRuns;
}
