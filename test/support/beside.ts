import { setTimeout as sleep } from 'node:timers/promises';
import { plan } from './world.ts';

/** Shell code that waits at a point the first time that it is reached. It works in a check, too. */
export const holdOnce = (point) =>
  `test -e "$OUT/at-${point}" || { touch "$OUT/at-${point}"; until [ -e "$OUT/go-${point}" ]; do sleep 0.05; done; }`;

/** A plan of two tasks and its agent, which wait once in the `call`, the `check` or the `review` of T1. */
export function heldIn(phase, implement = 'work') {
  const hold = (where) => (where === phase ? holdOnce('held') : 'true');
  return {
    files: {
      'PLAN.md': plan(2).replace('`test -f', `\`${hold('check')}; test -f`),
      'app.txt': 'one\ntwo\nthree\n',
      'SPEC.md': 'The spec.\n',
    },
    script: { implement: `${implement}; ${hold('call')}`, review: `${hold('review')}; verdict RUGGED ok` },
  };
}

/** Starts that plan, and waits until it is held. `finish` lets it go on, and gives its ending. */
export async function heldRun(repo, phase, { implement, files: more, flags = [], prepare, git } = {}) {
  const { files, script } = heldIn(phase, implement);
  const r = repo({ ...files, ...more }, { git });
  prepare?.(r);
  const running = r.run(script, ...flags);
  const held = r.reached('held');
  await Promise.race([held, running.then(({ code, log }) => (code ? Promise.reject(new Error(log)) : held))]);
  const finish = () => {
    r.release('held');
    return running;
  };
  return { r, script, running, finish };
}

/** The files of each task's commit, oldest first. */
export const taskFiles = (r, branch = 'HEAD') =>
  r
    .git('log', '--reverse', '--format=%H', '--grep=^Ralph-Task:', branch)
    .split('\n')
    .map((commit) => r.git('show', '--format=', '--name-only', commit).replaceAll('\n', ' '));

/** Commits only these files, as the person. Gives the commit. */
export function commitAsPerson(r, files) {
  r.write(files);
  r.git('add', '--', ...Object.keys(files));
  r.git('commit', '-qm', `mine: ${Object.keys(files)}`, '--', ...Object.keys(files));
  return r.git('rev-parse', 'HEAD');
}

export const isOn = (r, branch, commit) => r.git('rev-list', branch).includes(commit);
export const everCommitted = (r) => r.git('log', '--branches', '--name-only', '--format=').split('\n');

/** The time between a reboot and a person's being back at the keyboard. */
export const aMomentLater = () => sleep(700);

/** The id of the copy that a log announces for a path. */
export const announced = (log, path) => new RegExp(`saved [^:\\n]*${path}.*ralph restore (\\w+)`).exec(log)?.[1];
