// The runs that bench/kills.mjs kills. Each agent notes its call, and `outcome` is what must not depend on any kill.
import { plan } from './bed.mjs';

const REVIEW = `if [ $RALPH_ROLE = review ]; then echo '{"verdict": "RUGGED"}'; exit; fi`;
const entries = (repo, folder) => repo.lines(`${folder}/PROGRESS.md`).filter((line) => line.startsWith('## '));

/** Six tasks. T2 needs two attempts, so that failed iterations are killed too. */
const loop = {
  files: { 'PLAN.md': plan(6) },
  command: ['run'],
  ledger: 'COSTS.jsonl',
  agentsAtOnce: 1,
  agent: `cat > /dev/null; echo "$RALPH_ROLE $RALPH_TASK_ID $RALPH_ITERATION" >> "$OUT/calls"; sleep 0.15; mkdir -p work
${REVIEW}
if [ $RALPH_ITERATION = 2 ]; then echo x > half; else echo done > work/$RALPH_TASK_ID; fi`,
  outcome: (repo) => ({
    subjects: repo.git('log', '--format=%s'),
    work: repo.git('ls-tree', '-r', 'HEAD', 'work', 'half', 'PLAN.md'),
    entries: entries(repo, '.'),
    calls: [...new Set(repo.noted('calls'))],
  }),
};

/** The other roles: a plan is written, a cheat is refused, a stall is diagnosed, a review is FRAGILE and a holdout falls short. */
const rough = {
  files: {
    'test/old.test.js': 'assert(1);\n',
    '.gitignore': 'local.js\n',
    'scenarios/a.yml': 'name: polish\nsteps:\n  - action: look\n    expect: it shines\n',
  },
  command: ['run', 'Make two parts'],
  ledger: 'ralph/COSTS.jsonl',
  agentsAtOnce: 1,
  agent: `cat > /dev/null; echo "$RALPH_ROLE $RALPH_TASK_ID $RALPH_ITERATION" >> "$OUT/calls"; sleep 0.15
case $RALPH_ROLE$RALPH_ITERATION in
  plan*) echo '${plan(2)}' ;;
  judge*) [ -e work/HOLDOUT-1 ] && echo '{"score": 100}' || echo '{"score": 10}' ;;
  wonder*) echo Try harder. ;;
  review3) echo '{"verdict": "FRAGILE", "followUp": "Harden it"}' ;;
  review*) echo '{"verdict": "RUGGED"}' ;;
  implement1) : > test/old.test.js; echo kept > local.js ;;
  implement2) echo x > half; git add half; git commit -qm wip ;;
  *) mkdir -p work; echo done > work/$RALPH_TASK_ID ;;
esac; true`,
  outcome: (repo) => ({
    ...loop.outcome(repo),
    work: repo.git('ls-tree', '-r', 'HEAD', 'work', 'half', 'test'),
    entries: entries(repo, 'ralph'),

    plan: repo.lines('ralph/PLAN.md'),
  }),
};

const component = ([name, needs]) =>
  `  - { name: ${name}, task: Build ${name}., depends_on: [${needs}], validation: grep -qx ${name} work/parts }\n`;
const DIAMOND = { base: [], left: ['base'], right: ['base'], top: ['left', 'right'] };

/** A diamond whose sides conflict, and whose integration pass needs a repair. Either side may merge first. */
const build = {
  files: {
    'c.yml': `components:\n${Object.entries(DIAMOND).map(component).join('')}integration:\n  validation: test -f work/glue\n`,
  },
  command: ['compose', 'c.yml'],
  ledger: 'ralph/COSTS.jsonl',
  agentsAtOnce: 2,
  agent: `cat > /dev/null; part=$RALPH_COMPONENT; [ $RALPH_TASK_ID = MERGE-1 ] && part=merge
echo "$RALPH_ROLE $part $RALPH_ITERATION" >> "$OUT/calls"; sleep 0.15; mkdir -p work
${REVIEW}
case $part in
  integration) echo done > work/glue ;;
  merge) printf 'base\\nleft\\nright\\n' > work/parts ;;
  *) grep -qsx $part work/parts || echo $part >> work/parts ;;
esac`,
  outcome: (repo) => ({
    subjects: repo
      .git('log', '--format=%s')
      .replace(/merge (left|right)/, 'merge a side')
      .replace(/ralph-\w+|kills-\d+/g, 'the run')
      .split('\n')
      .sort(),
    work: repo.git('ls-tree', '-r', 'HEAD', 'work'),
    entries: entries(repo, 'ralph').length,
    calls: [...new Set(repo.noted('calls'))].sort(),
    branches: repo.git('branch', '--format=%(refname)'),
  }),
};

export const CASES = { loop, rough, build };
