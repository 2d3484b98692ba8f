import { join } from 'node:path';
import { Secrets } from '../system/secrets/known.ts';

/** What the run in this folder has learned to be secret. The loops of a build share their build's. */
export function storedSecrets(directory: string): Secrets {
  return new Secrets(join(directory, 'secrets.json'));
}
