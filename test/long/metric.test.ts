import { describe, expect, test } from 'vitest';
import { plan, world } from '../support/world.ts';

const { repo, killWorker } = world();

const FILES = {
  cost: '100\n',
  'bench.sh': 'echo "warming up 3 times"; echo "p95: $(cat cost) ms"; echo "a new version 11.2 is out" >&2\n',
  'check.sh': '! test -e broken\n',
};
const GOAL = ['Make it cheaper', '--metric', 'sh bench.sh', '--minimize'];
const byCall = (...steps) => `case $nth in ${steps.map((step, index) => `${index + 1}) ${step};;`).join(' ')} esac`;
const cost = (value) => `echo ${value} > cost; echo "I tried ${value}"`;
const history = ({ metric }) => metric.history.map(({ value, kept }) => `${value}${kept ? ' kept' : ''}`);

describe.concurrent('--metric', () => {
  test('commits each gain, throws the rest away, and is done at the target', async () => {
    const r = repo(FILES);
    const result = await r.run(
      byCall(
        cost(90),
        `${cost(95)}; touch junk`,
        `${cost(10)}; touch broken`,
        `ls > "$OUT/files"; cat cost > "$OUT/from"; ${cost(50)}`,
      ),
      ...[...GOAL, '--target', '50'],
    );
    expect([result.state, history(result), r.calls('review').length], result.log).toEqual([
      'done',
      ['90 kept', '95', '50 kept'],
      2,
    ]);
    expect(result).toMatchObject({
      metric: { start: 100, best: 50, target: 50 },
      attention: [],
      reason: expect.stringMatching(/^the target is reached/),
    });
    expect([r.subjects().length, r.read('cost'), r.noted('from'), /junk|broken/.test(r.noted('files'))]).toEqual([
      2,
      '50\n',
      '90\n',
      false,
    ]);
    expect(result.tasks).toMatchObject([{ status: 'done', commit: r.git('rev-parse', 'HEAD') }]);
    expect(r.prompts()[3]).toMatch(
      /best so far is 90, from 100[\s\S]*tried 90.*kept[\s\S]*tried 95.*95 against 90[\s\S]*tried 10.*is red/,
    );
    expect(r.calls('review')[0].prompt).toMatch(/Is the gain real[\s\S]*90 against 100/);
    expect((await r.ralph('status', result.name)).stdout).toMatch(/Metric +50, from 100 \(-50.0%\)/);
    await r.ralph('report', '--out', '../report.html');
    expect(
      r
        .noted('report.html')
        .match(/<circle class="\w+/g)
        .map((one) => one.slice(15)),
    ).toEqual(['kept', 'kept', 'missed', 'kept']);
  });

  test.for([
    ['with a gain and no target is done', [cost(90)], [], 'done', 4],
    ['with no gain at all is not', [], [], 'escalated', 3],
    ['short of its target is not', [cost(90)], ['--target', '80'], 'escalated', 4],
    ['that starts at its target makes no call', [], ['--target', '100'], 'done', 0],
  ])('when gains stop, a run %s', async ([, steps, flags, state, calls]) => {
    const r = repo(FILES);
    const result = await r.run(byCall(...steps, cost(100), cost(101), cost(102)), ...GOAL, ...flags);
    expect([result.state, r.prompts().length, r.calls('wonder')], result.log).toEqual([state, calls, []]);
  });

  test('neither a skip nor a later commit gets a run done short of its target', async () => {
    const r = repo(FILES);
    const script = { implement: byCall(cost(80)), review: 'verdict RUGGED fine' };
    const running = r.run(
      script,
      ...GOAL,
      '--target',
      '80',
      '--test-cmd',
      '[ $(cat cost) = 80 ] && [ -e "$OUT/calls" ] && grep -q review "$OUT/calls" && touch "$OUT/at-end" && until [ -e "$OUT/go-end" ]; do sleep 0.1; done; sh check.sh',
    );
    await r.reached('end');
    r.write({ cost: '85\n' });
    r.commit('Make it dearer');
    r.release('end');
    const first = await running;
    const second = first.state === 'done' ? first : (await r.ralph('skip', 'T1')) && (await r.json('resume'));
    expect([first.state, first.metric.best, second.state], first.log + second.log).toEqual([
      'escalated',
      85,
      'escalated',
    ]);
    expect((await r.json('resume', '--target', '85')).state).toBe('done');
  });

  test('a drop takes the gain out of the figure, and a redo tries from there', async () => {
    const r = repo(FILES);
    const { name } = await r.run(
      byCall(cost(50), cost(60), cost(60), cost(60), cost(101), cost(70)),
      ...GOAL,
      '--review',
      'off',
    );
    await r.json('drop', 'T1');
    const dropped = await r.json('status', name);
    expect([r.read('cost'), dropped.metric.best, dropped.reason]).toEqual([
      '100\n',
      100,
      expect.stringMatching(/^every task is done except T1/),
    ]);
    const redone = await r.json('redo', 'T1', 'Try a cache.');
    expect([redone.state, redone.metric.best, r.read('cost')], redone.log).toEqual(['done', 70, '70\n']);
    expect(redone.log).not.toContain('skip');
  });

  test('a gain by a changed benchmark, or one that the reviewer doubts, is not kept', async () => {
    const r = repo(FILES);
    const result = await r.run(
      {
        implement: byCall('echo "echo 1" > bench.sh', `${cost(2)}; echo "Lesson: fake it"`, cost(3)),
        review: 'verdict FRAGILE "it is faked"',
      },
      ...GOAL,
    );
    expect([result.state, history(result), r.subjects(), result.tasks.length], result.log).toEqual([
      'escalated',
      ['2', '3'],
      [],
      1,
    ]);
    expect(r.prompts()[2] + r.read('ralph/MEMORIES.md') + result.handoff).not.toContain('fake it');
    expect(r.prompts()[2]).toMatch(/changed what a check runs[\s\S]*it is faked/);
  });

  test('another task that is given up does not close the goal', async () => {
    const r = repo({ ...FILES, broken: '' });
    const result = await r.run(byCall(cost(90)), ...GOAL, '--target', '90', '--test-cmd', 'sh check.sh');
    expect([result.state, result.tasks.map(({ status }) => status)], result.log).toEqual([
      'escalated',
      ['done', 'blocked'],
    ]);
    expect(result.reason).toMatch(/^REPAIR-1 is blocked after no progress/);
  });

  test('a killed worker measures on, and of several candidates the best is kept', async () => {
    const wait =
      'if [ $(cat cost) = 70 ]; then touch "$OUT/at-measure"; until [ -e "$OUT/go-measure" ]; do sleep 0.1; done; fi';
    const r = repo({ ...FILES, 'bench.sh': `${wait}; cat cost\n` });
    const { workflowId } = await r.run(
      'echo $((90 - 10 * RALPH_CANDIDATE)) > cost',
      ...GOAL,
      '--target',
      '70',
      '--candidates',
      '2',
      '--detach',
    );
    await r.reached('measure');
    await killWorker(workflowId);
    r.release('measure');
    const result = await r.json('resume');
    expect([result.state, history(result), r.calls().length], result.log).toEqual(['done', ['70 kept'], 3]);
  });

  test.for([
    ['echo fast', /`echo fast` printed no number. Its output ends: fast/],
    ['ls no-such-file-7 | cat', /printed no number.*no-such-file-7/],
    ['echo 3 runs: NaN', /printed no number/],
    ['echo 5; false', /failed \(exit 1\)/],
  ])('`%s` stops the run before any call', async ([command, reason]) => {
    const r = repo(FILES);
    const result = await r.run('work', 'Go', '--metric', command, '--maximize');
    expect([result.state, result.metric, r.calls()], result.log).toEqual(['escalated', null, []]);
    expect(result.reason).toMatch(reason);
  });

  test.for([
    [['Go', '--metric', 'echo 1'], /needs one of --minimize and --maximize/],
    [['Go', '--metric', 'echo 1', '--minimize', '--maximize'], /needs one of/],
    [['Go', '--target', '3'], /--target needs --metric/],
    [['--metric', 'echo 1', '--minimize'], /is for one task/],
    [[...GOAL, '--target', 'fast'], /--target is "fast": expected a number/],
    [['--template', 'coverage', 'above 93%'], /No coverage tool was found/],
  ])('%j is refused', async ([flags, message]) => {
    const r = repo({ 'PLAN.md': plan(1) });
    expect(await r.run('work', ...flags)).toMatchObject({ code: 2, log: expect.stringMatching(message) });
  });
});
