import { basename } from 'node:path';
import { type Runner, type TestOutcome, type TestRun, withPreload } from './runner.ts';

// Into a file, Node.js 20 and 22 write TAP, and 24 its `spec` format. Either gives a group's result after its tests'.

interface Result extends TestOutcome {
  depth: number;
  isSuite?: boolean;
  file?: string;
}

const SCRIPT = /^\S+\.[cm]?[jt]sx?$|^\/.*\.[cm]?[jt]sx?$/;
/** `templates/reporters/preload.cjs` prints this before a file's results. */
const FILE = /ralph-test-file: (.+)$/;
const FILTERS = /--test-(name-pattern|skip-pattern|only)/;

const unescaped = (text: string): string => text.replace(/\\([#\\])/g, '$1');

function fromTap(lines: readonly string[]): Result[] {
  const results: Result[] = [];
  let detailsEnd: string | null = null;
  let isAnnounced = false;
  let file: string | undefined;
  for (const line of lines) {
    const last = results.at(-1);
    if (detailsEnd !== null) {
      if (last && /^ *type: 'suite'$/.test(line)) last.isSuite = true;
      if (line === detailsEnd) detailsEnd = null;
    } else if (/^ +---$/.test(line)) detailsEnd = line.replace('---', '...');
    else if (line.startsWith('TAP version')) [isAnnounced, file] = [false, undefined];
    else if (FILE.test(line)) file = unescaped(FILE.exec(line)?.[1] ?? '');
    else if (/^ *# Subtest: /.test(line)) isAnnounced = true;
    else {
      const [, indent = '', verdict, rest = ''] =
        (isAnnounced && /^( *)(ok|not ok) \d+(?: - | |$)(.*)$/.exec(line)) || [];
      if (!verdict) continue;
      const [name = '', directive = ''] = rest.split(/(?<!\\) # /);
      const outcome = /^(skip|todo)/i.test(directive) ? 'skipped' : verdict === 'ok' ? 'passed' : 'failed';
      results.push({ depth: indent.length / 4, path: [unescaped(name)], outcome, file });
    }
  }
  return results;
}

function fromSpec(lines: readonly string[]): Result[] {
  const results: Result[] = [];
  let isSummary = false;
  let file: string | undefined;
  for (const line of lines) {
    file = line.startsWith('ℹ duration_ms ') ? undefined : (FILE.exec(line)?.[1] ?? file);
    // The summary names the failures again. It ends the output, unless another command follows.
    if (line === '✖ failing tests:') isSummary = true;
    else if (/^> \S+@\S+ /.test(line) || FILE.test(line)) isSummary = false;
    const [, indent = '', mark, name = '', note] =
      (!isSummary && /^( *)([✔✖﹣⚠▶]) (.*) \([\d.]+ms\)( # .*)?$/.exec(line)) || [];
    if (!mark) continue;
    const outcome = note || mark === '﹣' ? 'skipped' : mark === '✖' ? 'failed' : 'passed';
    results.push({ depth: indent.length / 2, path: [name], outcome, isSuite: mark === '▶', file });
  }
  return results;
}

/** Puts each group's name before those of its tests. A group counts by itself only if it fails where none of them does. */
function flattened(results: readonly Result[]): Result[] {
  const flat: Result[] = [];
  for (const result of results) {
    const members = flat.splice(flat.findLastIndex(({ depth }) => depth <= result.depth) + 1);
    for (const member of members) flat.push({ ...member, depth: result.depth, path: [...result.path, ...member.path] });
    const isGroup = members.length > 0 || result.isSuite;
    const failsByItself = result.outcome === 'failed' && !members.some(({ outcome }) => outcome === 'failed');
    const [name = ''] = result.path;
    const isFile = result.depth === 0 && SCRIPT.test(name) && (result.file?.endsWith(basename(name)) ?? true);
    if (!isGroup || failsByItself)
      flat.push({ ...result, isWhole: isGroup || isFile, ...(isFile && !isGroup && { file: undefined }) });
  }
  return flat.map((result) => ({ ...result, path: [result.file ?? '', ...result.path] }));
}

function read({ lines, text }: TestRun): TestOutcome[] | null {
  const isSpec = lines.some((line) => /^ℹ tests \d+$/.test(line));
  if (!isSpec && !lines.some((line) => /^# (Subtest: |duration_ms )/.test(line))) return null;
  const results = flattened([...fromTap(lines), ...(isSpec ? fromSpec(lines) : [])]);
  // A file in which a filter leaves no test is reported as one test that passed.
  return FILTERS.test(text) ? results.filter(({ isWhole, outcome }) => !(isWhole && outcome === 'passed')) : results;
}

export const nodeTest: Runner = {
  name: 'node:test',
  env: (setup) => ({ ...withPreload(setup), RALPH_NAME_TEST_FILES: setup.isPiped ? '' : '1' }),
  read,
  noise: FILE,
};
