// Replays patches that real models made for SymPy's bugs: each wrong one in turn, and then the right one. The reviewer
// objects once, with a test, and approves of everything after that. It needs Python 3.11 and pip.
//
//   npm run bench:replay -- FOLDER
//
// FOLDER has `index.tsv`, with the columns task, release, suite and title. For each task it has a folder with
// `right.diff`, `wrong-1.diff` and so on, and `counterexample.py`.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Bed, printTable } from './bed.mjs';

if (!process.argv[2]) {
  console.error('Usage: npm run bench:replay -- FOLDER');
  process.exit(2);
}
const folder = resolve(process.argv[2]);
const [, ...tasks] = readFileSync(join(folder, 'index.tsv'), 'utf8').trim().split('\n');

const AGENT = `cat > /dev/null; echo "$RALPH_ROLE" >> "$OUT/calls"
case $RALPH_ROLE in
implement|reflect)
  patch=$(echo "$PATCHES" | sed -n "$(grep -cE 'implement|reflect' "$OUT/calls")p")
  git checkout -q HEAD -- . && git apply "$CASE/$patch" && echo "$patch" >> "$OUT/applied";;
review)
  if [ "$(grep -c review "$OUT/calls")" != 1 ]; then echo '{"verdict": "RUGGED", "why": "It is fine."}'; exit; fi
  cp "$CASE/counterexample.py" "$TEST"
  echo '{"verdict": "FRAGILE", "why": "A case is wrong.", "tests": ["'"$TEST"'"]}';;
*) echo "The cause is elsewhere.";;
esac`;

const bed = new Bed();
const python = join(bed.root, 'python', 'bin', 'python');
const pip = (...args) => execFileSync(python, ['-m', 'pip', 'install', '-q', ...args], { stdio: 'pipe' });
const rows = [['Bug', 'Wrong patches', 'Reviews', 'The run', 'Landed', 'Evidence']];
try {
  execFileSync('python3', ['-m', 'venv', join(bed.root, 'python')]);
  pip('mpmath==1.3.0', 'pytest<8');
  for (const line of tasks) rows.push(await replay(...line.split('\t')));
} finally {
  await bed.close();
}
printTable(rows);
process.exitCode = rows.slice(1).every(([, , reviews, , landed]) => reviews === 2 && landed === 'right.diff') ? 0 : 1;

async function replay(task, release, suite, title) {
  const wrong = readdirSync(join(folder, task)).filter((name) => name.startsWith('wrong-'));
  const r = bed.repo({ 'PLAN.md': `- [ ] ${title}\n`, '.gitignore': '__pycache__/\n.pytest_cache/\n' });
  pip('--no-deps', '--no-compile', '--target', r.dir, `sympy==${release}`);
  r.git('add', '-A');
  r.git('commit', '-qm', `chore: add SymPy ${release}`);
  const patches = [...wrong.sort(), 'right.diff'].join('\n');
  Object.assign(r.env, { CASE: join(folder, task), TEST: suite.replace('.py', '_objection.py'), PATCHES: patches });
  const tests = `${python} -m pytest -q ${suite.replace('.py', '*.py')}`;
  const { stdout, stderr } = await r.ralph('run', '--agent-cmd', AGENT, '--test-cmd', tests, '--json');
  const { state, tasks: done } = JSON.parse(stdout);
  if (state !== 'done') console.error(stderr);
  const reviews = r.noted('calls').filter((role) => role === 'review').length;
  return [
    task,
    wrong.length,
    reviews,
    state,
    state === 'done' ? r.noted('applied').at(-1) : 'nothing',
    done[0].evidence,
  ];
}
