import type { Grammar } from '../../../system/syntax.ts';
import { isHarmless, type Place } from './additions.ts';
import { isAssertion, isSkippingAttribute, isSkippingOption, takesMessage } from './marks.ts';
import { argumentsOf, childOf, isSame, nameOf, partsOf, type Shape } from './shape.ts';

interface Context extends Pick<Place, 'grammar' | 'owner' | 'hasSequel'> {
  mayAdd: boolean;
  /** Within an assertion or an expected value, where one more element is a change. */
  isExpected: boolean;
  /** The old node whose children are being compared. */
  parent?: Shape;
}

/** Braces around a single statement here change nothing. Around a JavaScript arrow's, they drop its result. */
const HAS_OPTIONAL_BRACES = /^(closure_expression|match_arm|else_clause|(if|for|for_in|enhanced_for|while)_statement)$/;

/** Whether `now` is `old`, with nothing but harmless statements, attributes and rows of tables added. */
export function keeps(old: Shape, now: Shape, grammar: Grammar): boolean {
  return holds(old, now, { grammar, owner: 'file', hasSequel: false, isExpected: false, mayAdd: true });
}

export function equals(old: Shape, now: Shape, grammar: Grammar): boolean {
  return holds(old, now, { grammar, owner: 'file', hasSequel: false, isExpected: false, mayAdd: false });
}

function holds(old: Shape, now: Shape, outer: Context): boolean {
  if ((old.role === 'block') !== (now.role === 'block') && HAS_OPTIONAL_BRACES.test(outer.parent?.kind ?? '')) {
    const inBraces = (one: Shape, block: Shape): Shape => (one === block ? one : { ...block, children: [one] });
    const block = old.role === 'block' ? old : now;
    return holdsAsItIs(inBraces(old, block), inBraces(now, block), outer);
  }
  if (holdsAsItIs(old, now, outer)) return true;
  return now.children.length > 0 && wrappedBy(now, old, outer).some((inner) => holds(old, inner, outer));
}

/** The parts of `now` that may be the old code, with something put around it that takes nothing from it. */
function wrappedBy(now: Shape, old: Shape, { grammar, mayAdd, isExpected }: Context): Shape[] {
  const { kind, children } = now;
  // A shell's `$a` may gain quotes. To lose them is a change, since `[ -n $a ]` is always true.
  if (grammar === 'bash') return kind === 'template' && children.length === 1 ? children : [];
  if (!mayAdd) return [];
  if (/^(await(_expression)?|export_statement)$/.test(kind)) return children.slice(-1);
  if (/^(as|satisfies|non_null)_expression$/.test(kind)) return isExpected ? [] : children.slice(0, 1);
  // A result that was ignored may now be checked, or thrown away in so many words.
  if (!old.isStatement || !now.isStatement || isAssertion(old) || old.role === 'function') return [];
  if (kind === 'assert_statement') return children.slice(1, 2);
  if (now.role === 'call') return /assert|check|must|require/i.test(nameOf(now)) ? argumentsOf(now) : [];
  const isDiscard =
    childOf(now, 'left', 'pattern')?.text === '_' || /^(_|void)$/.test(childOf(now, 'pattern', 'operator')?.kind ?? '');
  return isDiscard ? children.slice(-1) : [];
}

function holdsAsItIs(old: Shape, now: Shape, outer: Context): boolean {
  if (old.kind !== now.kind || old.text !== now.text) return false;
  if (old.children.length + now.children.length + old.attributes.length + now.attributes.length === 0) return true;
  const context = contextWithin(old, outer);
  const lastStatement = old.role === 'block' ? old.children.length - 1 : 0;
  const keepsChildren = isSubsequence(
    old.children,
    now.children,
    (was, is, index) => holds(was, is, index < lastStatement ? { ...context, hasSequel: true } : context),
    (added, index) =>
      context.mayAdd && (mayInsert(added, old, index, context) || mayAppend(added, old, now, index, outer.parent)),
  );
  return (
    keepsChildren &&
    isSubsequence(
      old.attributes,
      now.attributes,
      (was, is) => holds(was, is, context),
      (added) => context.mayAdd && !isSkippingAttribute(added),
    )
  );
}

function contextWithin(parent: Shape, outer: Context): Context {
  const context = { ...outer, parent };
  if (parent.role === 'function') return { ...context, owner: 'other', hasSequel: false };
  if (parent.role === 'class') return { ...context, owner: 'class', hasSequel: false };
  if (parent.role === 'block') return { ...context, isExpected: false };
  if (/^(enhanced_)?(for|while)/.test(parent.kind)) return { ...context, hasSequel: true };
  const label = childOf(parent, 'left', 'name', 'key', 'pattern');
  const isExpected = outer.isExpected || isAssertion(parent) || /^(expect|want)/i.test(label ? nameOf(label) : '');
  return { ...context, isExpected };
}

/** Whether each old item has its match, in order. `index` is that of the old item that is next. */
function isSubsequence(
  old: readonly Shape[],
  now: readonly Shape[],
  matches: (was: Shape, is: Shape, index: number) => boolean,
  mayAdd: (added: Shape, index: number) => boolean,
): boolean {
  const additions: [Shape, number][] = [];
  let index = 0;
  for (const item of now) {
    if (additions.length > now.length - old.length) return false;
    const was = old[index];
    if (was && matches(was, item, index)) index++;
    else additions.push([item, index]);
  }
  return index === old.length && additions.every(([added, at]) => mayAdd(added, at));
}

function mayInsert(added: Shape, { role, children: old }: Shape, index: number, context: Context): boolean {
  if (added.isStatement) return isHarmless(added, { ...context, old, index });
  if (/^(public|final|mutable_specifier)$/.test(added.kind) || /^pub\b/.test(added.children[0]?.kind ?? ''))
    return true;
  if (role !== 'list' && role !== 'arguments') return false;
  // A table has a line for each row. One more element within a line is more likely a changed value.
  const isNewRow = old[index]?.startsLine ?? old[index - 1]?.endsLine ?? false;
  const keyOf = (one: Shape): Shape | undefined => (one.role ? undefined : childOf(one, 'key', 'field'));
  const key = /^(pair|keyed_element|field_initializer)$/.test(added.kind) ? keyOf(added) : undefined;
  if (!isNewRow || setsSkip(added, role) || (key && old.some((one) => isSame(keyOf(one) ?? one, key)))) return false;
  // An expected record may gain a field, since each old field is still held to its value.
  return !context.isExpected || (role === 'list' && key !== undefined);
}

/** A last argument may be an assertion's message, or go to a call that only sets something up. */
function mayAppend(added: Shape, old: Shape, now: Shape, index: number, call: Shape | undefined): boolean {
  if (index < old.children.length) return false;
  if (old.kind === 'assert_statement') return true;
  if (old.role !== 'arguments' || call?.role !== 'call' || setsSkip(added, old.role)) return false;
  if (isAssertion(call)) return takesMessage(call, now.children[index] as Shape);
  return Boolean(call.isStatement || old.children.at(-1)?.startsLine);
}

/** A new row of a table may skip itself. A new option or field would skip an old test. */
function setsSkip(added: Shape, role: 'list' | 'arguments'): boolean {
  return (role === 'arguments' && added.kind === 'object' ? partsOf(added) : [added]).some(isSkippingOption);
}
