import { setTimeout as sleep } from 'node:timers/promises';
import { isRunning } from '../../system/process/identity.ts';
import { endProcess } from '../../worker/background.ts';
import { allWorkers } from '../../worker/registry.ts';
import { endServer, heldUntil, idleMs, readServer, withServerLock } from '../../worker/server.ts';
import { serveUi } from './ui.ts';

// A small process beside the embedded server, which serves its UI, and ends it once it has been idle. Its argument
// is RALPH_HOME.

const home = process.argv[2] ?? '';
let server = readServer(home);
let neededAt = Date.now();
serveUi(home);

function isIdle(): boolean {
  if (allWorkers(home).some((worker) => worker.embedded && isRunning(worker.process))) neededAt = Date.now();
  return Date.now() - neededAt > idleMs() && Date.now() > heldUntil(home);
}

for (let ended = false; !ended; ) {
  await sleep(Math.max(100, Math.min(2000, idleMs())));
  const current = readServer(home);
  if (!current) {
    // RALPH_HOME has been deleted from under the server.
    await endProcess(server?.process, 1000);
    break;
  }
  server = current;
  ended =
    isIdle() &&
    (await withServerLock(home, async () => {
      if (!isIdle()) return false;
      await endServer(home);
      return true;
    }));
}
process.exit(0);
