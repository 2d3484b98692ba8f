// The engine's loop and a plain shell loop, with the same agent, check and commit.
import { execFileSync } from 'node:child_process';
import { median, succeed } from './bed.mjs';

/** As a reviewer it approves. Otherwise it notes when it starts, in milliseconds, and does its task. */
export const AGENT = `if [ "$RALPH_ROLE" = review ]; then cat > /dev/null; echo '{"verdict": "RUGGED", "why": "fine"}'; exit; fi
date +%s%3N >> "$OUT/starts"; cat > /dev/null; mkdir -p work; echo done > "work/$RALPH_TASK_ID"`;

/** Without a review, there is no proof either: the shell loop has neither. With one, all is at its default. */
export function flags(agent, { reviews = false } = {}) {
  return ['--agent-cmd', agent, '--max-iterations', '0', ...(reviews ? [] : ['--review', 'off', '--prove', 'off'])];
}

/** The milliseconds from each start of the agent to the next. */
export function gapsOf(repo) {
  const starts = repo.noted('starts').map(Number);
  return starts.slice(1).map((at, index) => at - starts[index]);
}

export function shellIteration(repo, tasks, { reviews = false } = {}) {
  const review = reviews ? 'git diff --cached | RALPH_ROLE=review sh -c "$0" | grep -q RUGGED &&' : '';
  const loop = `for n in $(seq ${tasks}); do RALPH_TASK_ID=T$n sh -c "$0" < PLAN.md && sh -c "test -f work/T$n" && git add -A && ${review} git commit -qm "feat: T$n"; done`;
  execFileSync('sh', ['-c', loop, AGENT], { cwd: repo.dir, env: repo.env });
  return median(gapsOf(repo));
}

export async function engineIteration(repo, options) {
  await succeed(repo.ralph('run', ...flags(AGENT, options)));
  return median(gapsOf(repo));
}
