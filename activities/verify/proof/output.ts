import { ownNameOf } from '../../../core/tasks/test-results.ts';
import { clip, escapeRegExp, lastChars } from '../../../core/text.ts';
import { withoutNoise } from '../../../project/runners/index.ts';

// What the output of a failed check says about why it failed.

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'm');

/** A module, an export or a symbol is not there. */
export const MISSING = anyOf(
  /Cannot find (module|package)|MODULE_NOT_FOUND|Could not find '|Failed to (resolve import|load url)/,
  /does not provide an export named|Named export .* not found|is not a (function|constructor)|is not defined/,
  /ModuleNotFoundError|ImportError|No module named|can't open file|AttributeError: (?!'NoneType').* has no attribute/,
  /NoClassDefFoundError|NoSuchMethodError|Could not find or load main class|undefined reference to/,
  /cannot find symbol|package \S+ does not exist|\berror TS2(30[457]|339|724)|^error\[E0(4(12|25|32|33)|599)\]/,
  /\.go:\d+:\d+: (.*undefined|no required module|package \S+ is not in)|no (non-test )?Go files in|no \w+ target named/,
  /cannot load such file|uninitialized constant|undefined method .* for (?!nil)|Failed opening required|Call to undefined/,
  /Class ".*" not found|fatal error: .*(No such file|file not found)|implicit declaration of|error CS0(103|117|246)/,
  /Unresolved reference|cannot find '.*' in scope|UndefinedFunctionError|: \.: cannot open /,
);

/** A compiler, a linter or a formatter has refused the code. */
export const NOT_COMPILED = anyOf(
  /\berror TS\d+|^error\[E\d+\]|^error: could not compile/,
  /\[(build|setup) failed\]|^(vet: )?\S+\.go:\d+:\d+: /,
  /COMPILATION ERROR|Compilation failed|\.(java|c|cc|cpp|swift):\d+(:\d+)?: error|\berror CS\d+/,
  /no-constant-condition|noConstantCondition|^Diff in |Code style issues|[Ww]ould reformat/,
);

export const ASSERTION = /Assertion(Failed)?Error|ERR_ASSERTION|^E +assert |expect\(received\)|^ +operator: /m;

/** An exception has ended Node.js. tape then reports nothing of the test that threw it. */
export const CRASH = /^\w*Error\b.*\n\s+at /m;

const LONGEST_FAILURE = 1500;
const NOISE = /^\s*(at )?(async )?(\S.* \()?node:\S+$|^\s*duration_ms: /;

/** The piece of the output that is about a test's failure, or else its end. */
export function failureIn(output: string, test: string): string {
  const lines = output.split('\n').filter((line) => !NOISE.test(line));
  const text = lines.join('\n').trim();
  const name = escapeRegExp(ownNameOf(test));
  // The first are headings of a failure's details. The last may be only a line of a summary.
  const headings = [
    `^(_+|----) .*${name}(?!\\w).* (_+|----)$`,
    `^=== RUN +${name}$`,
    `^✖ failing tests:$`,
    `^ *(not ok|●|FAIL|ERROR|\\[ERROR\\]).*${name}`,
    `^# ${name}$`,
  ];
  const start = headings.map((heading) => text.search(new RegExp(heading, 'm'))).find((index) => index >= 0);
  if (start === undefined) return lastChars(withoutNoise(text), LONGEST_FAILURE);
  const rest = text.slice(start);
  // pytest lists a test's source before its error, and tape the assertions that passed.
  const error = rest.search(/^(E {2}|not ok )/m);
  const skipped = error > LONGEST_FAILURE / 2 ? rest.indexOf('\n', error - LONGEST_FAILURE / 3) + 1 : 0;
  return clip(withoutNoise(rest.slice(skipped)), LONGEST_FAILURE);
}
