import { join } from 'node:path';
import { Services, servicesFolder } from '../../checkouts/services.ts';
import type { Place } from '../../system/confinement.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

export function hasServices({ options }: Run): boolean {
  return Object.keys(options.services ?? {}).length > 0;
}

/** Null if the project has none. `name` tells this use from the step's others. */
export function servicesFor(step: Step, place: Place, name: string): Services | null {
  const { run } = step;
  if (!hasServices(run)) return null;
  const folder = join(servicesFolder(run.directory), `${step.serial}-${step.named(name)}`);
  return new Services(place, folder, run.options.services ?? {}, () => run.isAbandoned || step.isInterrupted());
}
