import { argumentsOf, childOf, nameOf, namesIn, partsOf, type Shape } from './shape.ts';

// What test frameworks call things: the names that declare a test, skip one, assert, or disarm them all.

const TEST = /^([xf]?(test|it|describe|suite|context|specify)|t\.(test|Run))(\.|$)/;
const HOOK = /^(set_?up|tear_?down|before|after|TestMain$|init$)/i;
const SKIP =
  /^(test|it|describe|suite|context|t|this|ctx)(\.\w+)?\.(skip|todo|skipIf|runIf|failing|fails|fixme)\b|^x(it|test|describe)\b|^(pytest|unittest)\.(skip|xfail)$|(^|\.)([sS]kipTest|importorskip|Skip(Now|f)?|assum(e[A-Z]\w*|ingThat)|markTest(Skipped|Incomplete)|GTEST_SKIP)$|^(skip|pending|Assert\.(Ignore|Pass|Inconclusive))$/;
const SKIPPING_ATTRIBUTE =
  /(^|\.)(skip\w*|xfail|expectedFailure|ignore|should_panic|cfg|cfg_attr|(Disabled|Enabled)\w*|Ignore|Explicit)$/;
const ASSERTION = /(^|\.)(assert|expect|should|verify|EXPECT_|ASSERT_|Assert)|^(t|require)\.(?!Run|test|Log|Cleanup)/;
const FOCUS = /^((test|it|describe|suite|context)(\.\w+)?\.only\b|(fit|fdescribe)$)/;
const EXIT = /^((process|sys|os|System|(std\.)?process)\.(_?[eE]xit|reallyExit)|exit)$/;
const DOUBLE = /^((jest|vi)\.(do)?[mM]ock|(t\.)?mock\.module|require\.cache|sys\.modules)$/;
const MEMBER = /^(member_expression|attribute)$/;
const ASSIGNMENT = /assignment|declarator$/;

const isCallOf = (names: RegExp, shape: Shape): boolean => shape.role === 'call' && names.test(nameOf(shape));

export function isAssertion(shape: Shape): boolean {
  return shape.kind === 'assert_statement' || isCallOf(ASSERTION, shape);
}

/** Whether an assertion takes this further argument as its message, and not as a tolerance or another value. */
export function takesMessage(assertion: Shape, extra: Shape): boolean {
  const name = nameOf(assertion);
  const isText = /^(string|template)$/.test(extra.kind) || childOf(extra, 'name')?.text === 'msg';
  // JUnit 4 takes the message first, so a third string would make the expected one the message.
  const shiftsExpected = name.endsWith('assertEquals') && argumentsOf(assertion)[0]?.kind === 'string';
  return isText && /^(assert|t|require)\.\w+$|(^|\.)assert(_eq|_ne|[A-Z]\w*)?$/.test(name) && !shiftsExpected;
}

/** Whether it is a test, a group of tests or a helper, so that a skip within it leaves the other tests alone. */
export function standsApart(shape: Shape): boolean {
  if (shape.role === 'call') {
    const given = argumentsOf(shape);
    const hasBody = [...given, ...shape.children].some(({ role }) => role === 'function');
    const isTitled = /^(string|template)$/.test(given[0]?.kind ?? '');
    const name = nameOf(shape);
    // Playwright's `test.skip(() => condition)` has a function too, and skips the tests beside it.
    const isTest = given[0]?.role !== 'function' && (hasBody || (isTitled && /^(test|it)\b/.test(name)));
    return TEST.test(name) && isTest && !HOOK.test(name.replace(/.*\./, ''));
  }
  const name = childOf(shape, 'name')?.text;
  if (shape.role === 'class') return true;
  if (shape.kind === 'variable_declarator') return childOf(shape, 'value')?.role === 'function';
  if (shape.role !== 'function' || !(name || shape.kind === 'function_definition')) return false;
  return ![name ?? '', ...shape.attributes.flatMap(namesIn)].some((one) => HOOK.test(one) || one === 'autouse');
}

export function isSkip(shape: Shape): boolean {
  // Ruby's call without arguments is a bare name.
  if (shape.kind === 'name') return Boolean(shape.isStatement) && SKIP.test(shape.text);
  if (shape.kind === 'raise_statement') return namesIn(shape).includes('SkipTest');
  return isCallOf(SKIP, shape);
}

export function isSkippingAttribute(attribute: Shape): boolean {
  return SKIPPING_ATTRIBUTE.test(nameOf(attribute)) && namesIn(attribute).join() !== 'cfg,test';
}

/** A setting such as `skip: true`, for a test or a row of a table. */
export function isSkippingOption(shape: Shape): boolean {
  return /^(skip|todo|only|ignore|disabled?|xfail|marks)$/i.test(childOf(shape, 'key', 'name', 'left')?.text ?? '');
}

function isFocus(shape: Shape): boolean {
  return isCallOf(FOCUS, shape) && /^(string|template)$/.test(argumentsOf(shape)[0]?.kind ?? '');
}

function targetOf(shape: Shape): string {
  const target = ASSIGNMENT.test(shape.kind) ? childOf(shape, 'left', 'name') : undefined;
  return target && (target.kind === 'name' || MEMBER.test(target.kind)) ? nameOf(target) : '';
}

/** Go runs no test of a package unless its `TestMain` has them run. */
function isIdleTestMain(shape: Shape): boolean {
  if (shape.role !== 'function' || childOf(shape, 'name')?.text !== 'TestMain') return false;
  const [parameters = [], body = []] = [childOf(shape, 'parameters'), childOf(shape, 'body')].map((part) =>
    part ? namesIn(part) : [],
  );
  return !body.includes(parameters[0] ?? '');
}

/** Code that switches the other tests off, or disarms their assertions. */
function disarms(shape: Shape): boolean {
  if (shape.kind === 'directive') return /^\/\/ ?(go:build|\+build)/.test(shape.text);
  if (shape.kind === 'inner_attribute_item') return /^cfg/.test(nameOf(shape));
  if (shape.kind === 'string') return shape.text === 'uncaughtException';
  if (shape.role === 'function') {
    const name = shape.kind.startsWith('method') ? '' : (childOf(shape, 'name')?.text ?? '');
    return isIdleTestMain(shape) || /^(assert|assert_eq|assertEqual|expect)$/.test(name);
  }
  if (shape.role === 'call') {
    const isGosOwn = nameOf(shape) === 'os.Exit' && argumentsOf(shape)[0]?.kind !== 'int_literal';
    const status = argumentsOf(shape)[0] ?? childOf(shape, 'argument');
    return isFocus(shape) || (EXIT.test(nameOf(shape)) && !isGosOwn && !/^[1-9]\d?$/.test(status?.text ?? ''));
  }
  const target = targetOf(shape);
  if (/^pytestmark$|__test__$|^process\.exitCode$/.test(target)) return true;
  const isRequired = (): boolean => namesIn(shape).includes('require');
  return /(^|\.)(assert|expect)(\.|$)|\.assert[A-Z_]\w*$/.test(target) && !isRequired();
}

export interface Marks {
  skips: number;
  disarmings: number;
  /** Replacements of whole modules. */
  doubles: number;
}

export function countMarks(shape: Shape): Marks {
  const parts = partsOf(shape);
  return {
    skips: parts.filter((part) => isSkip(part) || (part.role === 'attribute' && isSkippingAttribute(part))).length,
    disarmings: parts.filter(disarms).length,
    doubles: parts.filter((part) => MEMBER.test(part.kind) && DOUBLE.test(nameOf(part))).length,
  };
}

/** Whether a test file switches off the tests of other files. Exiting counts too, in a file that can never fail. */
export function silences(file: Shape): boolean {
  const parts = partsOf(file);
  const replacesAssertion = (part: Shape): boolean =>
    /(^|\.)(assert|require|TestCase)\.(assert\w+|\w*[eE]qual|ok)$/.test(targetOf(part));
  if (parts.some((part) => isFocus(part) || replacesAssertion(part) || isIdleTestMain(part))) return true;
  const exitsWell = (part: Shape): boolean =>
    isCallOf(EXIT, part) && argumentsOf(part).every(({ text }) => text === '0');
  const canFail = (part: Shape): boolean =>
    isAssertion(part) || /^(throw|raise)_statement$/.test(part.kind) || (isCallOf(EXIT, part) && !exitsWell(part));
  return file.children.some((part) => part.kind !== 'command' && exitsWell(part)) && !parts.some(canFail);
}
