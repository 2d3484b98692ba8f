import type { Grammar } from '../../../system/syntax.ts';
import { isSkip, standsApart } from './marks.ts';
import { childOf, isSame, namesIn, type Shape } from './shape.ts';

// A statement that is added can undo the old ones beside it: it can skip them, jump over them, or change what they read.

/** Where a statement was added. */
export interface Place {
  grammar: Grammar;
  /** The old statements of the same block, and how many of them stand before it. */
  old: readonly Shape[];
  index: number;
  /** What the block is the body of. */
  owner: 'file' | 'class' | 'other';
  /** Old code of the same function runs after the block. */
  hasSequel: boolean;
}

export function isHarmless(added: Shape, place: Place): boolean {
  const isFollowed = place.hasSequel || place.index < place.old.length;
  // Ruby's `rescue` stands among the statements whose failures it would swallow.
  return (
    added.kind !== 'rescue' && !skips(added) && !(isFollowed && jumps(added, [added], false)) && !rebinds(added, place)
  );
}

function skips(shape: Shape): boolean {
  return !standsApart(shape) && (isSkip(shape) || shape.children.some(skips));
}

const RETURN = /^(return(_statement|_expression)?|goto_statement)$/;
const LOOP_JUMP = /^(break|continue|next)(_statement|_expression)?$/;
const LOOP = /^(for|while|until|do|loop|enhanced_for|foreach|select|\w*switch)(_in|_range)?(_statement|_expression)?$/;
/** A new branch of a switch is reached by no old input that had a branch of its own. */
const BRANCH = /_case$|^(case_\w+|match_arm|switch_(rule|block_statement_group|section))$/;
const FAILURE = /^(err|error|Err|Error\w*|Fatal\w*|[fF]ail\w*|reject)$/;

/** Whether it leaves the function or loop, other than to report a failure. `beside` is the block that it stands in. */
function jumps(shape: Shape, beside: readonly Shape[], isInOwnLoop: boolean): boolean {
  if (shape.role === 'function' || shape.role === 'class' || BRANCH.test(shape.kind)) return false;
  const isJump =
    RETURN.test(shape.kind) ||
    (LOOP_JUMP.test(shape.kind) && !isInOwnLoop) ||
    (shape.kind === 'command' && /^(return|continue|break)$/.test(shape.children[0]?.text ?? '') && !isInOwnLoop);
  if (isJump) return !beside.some((one) => namesIn(one).some((name) => FAILURE.test(name)));
  return shape.children.some((child) =>
    jumps(child, shape.role === 'block' ? shape.children : [child], isInOwnLoop || LOOP.test(shape.kind)),
  );
}

const ASSIGNMENT = /assignment(_expression|_statement)?$/;
const DECLARATION = /declarator$|^(short_var_declaration|let_declaration|(var|const)_spec|(const|static)_item)$/;
/** These give names to the code within them, as `for x in …` and `with … as x` do. */
const BINDER =
  /^(for_(in_)?(statement|clause|expression)|range_clause|enhanced_for_statement|as_pattern|let_condition|resource|catch_formal_parameter)$/;
const MEMBER = /^(member_\w*expression|attribute|(selector|field|subscript|index)_expression|field_access|subscript)$/;
const isDefinition = ({ role }: Shape): boolean => role === 'function' || role === 'class';

/** The names, and the members such as `a.b`, that a node itself gives a value to. */
function targetsOf(shape: Shape): Shape[] {
  const sets = ASSIGNMENT.test(shape.kind) || DECLARATION.test(shape.kind) || BINDER.test(shape.kind);
  if (!sets && !isDefinition(shape)) return [];
  // A Go method belongs to its type.
  if (childOf(shape, 'receiver')) return [];
  const within = (target: Shape): Shape[] =>
    target.kind === 'name' || MEMBER.test(target.kind)
      ? [target]
      : target.children.filter(({ field }) => !/^(key|type|right)$/.test(field ?? '')).flatMap(within);
  const target =
    childOf(shape, 'left', 'name', 'pattern', 'alias') ?? (sets ? childOf(shape, 'declarator') : undefined);
  return target ? within(target).filter(({ text }) => text !== '_') : [];
}

/** What a statement gives a value to, for the statements beside it. */
function setBy(shape: Shape, isNested = false): Shape[] {
  const own = ASSIGNMENT.test(shape.kind) || (!isNested && !BINDER.test(shape.kind)) ? targetsOf(shape) : [];
  if (isDefinition(shape) || shape.role === 'arguments') return own;
  const nests = isNested || !/declaration$|^export_statement$/.test(shape.kind);
  return [...own, ...shape.children.flatMap((child) => setBy(child, nests))];
}

/** What the code does first with a name or a member, in the order in which it runs. */
function firstUse(shapes: readonly Shape[], target: Shape, parent?: Shape): 'reads' | 'sets' | undefined {
  for (const [index, shape] of shapes.entries()) {
    // The `b` of `a.b`, `f(b=1)` or `b!()` is no variable.
    const isLabel =
      shape.field === 'macro' ||
      /^(\.|\?\.|optional_chain|::|->)$/.test(shapes[index - 1]?.kind ?? '') ||
      (/^(key|name)$/.test(shape.field ?? '') && parent?.role !== 'call');
    if (isSame(shape, target) && !(isLabel && shape.kind === 'name')) return 'reads';
    const targets = targetsOf(shape);
    const sets = targets.some((one) => isSame(one, target));
    if (shape.role === 'function') {
      const parameters = childOf(shape, 'parameters');
      const isOwn = parameters && namesIn(parameters).includes(namesIn(target)[0] ?? '');
      if (sets && shape.isStatement) return 'sets';
      if (!isOwn && firstUse([...shape.attributes, ...shape.children], target, shape) === 'reads') return 'reads';
    } else if (sets) {
      const isUpdate = /^(augmented|compound|operator)_/.test(shape.kind);
      const value = shape.children.filter(({ field }) => field === 'right' || field === 'value');
      return isUpdate || firstUse(value, target) === 'reads' ? 'reads' : 'sets';
    } else {
      // A comprehension names its variables after their use.
      const use = firstUse(
        /comprehension|generator_expression/.test(shape.kind) ? shape.children.toReversed() : shape.children,
        target,
        shape,
      );
      if (use) return use;
    }
  }
  return undefined;
}

/** Whether it replaces an old definition, or gives a new value to something that the old statements read. */
function rebinds(added: Shape, { grammar, old, index, owner }: Place): boolean {
  const hasOverloads = /^(java|c-sharp|cpp|go|rust)$/.test(grammar);
  const isHoisted = /^function_(declaration|item)$/.test(added.kind);
  return setBy(added).some((target) => {
    if (!namesIn(target).every((name) => mentions(old, name))) return false;
    const isDefined = old.some((one) => isDefinition(one) && targetsOf(one).some((name) => isSame(name, target)));
    if (isDefined && hasOverloads) return false;
    // Python's `@name.setter` and `@overload` define a name again on purpose.
    const isAccessor =
      added.attributes.flatMap(namesIn).some((name) => name === target.text || name === 'overload') ||
      added.children.some(({ kind }) => /^[gs]et$/.test(kind));
    if (isDefined && (owner !== 'other' || isHoisted)) return !isAccessor;
    // Only in these languages does a bare name reach the members of its class.
    if (owner === 'class' && !/^(java|c-sharp|cpp|rust)$/.test(grammar)) return false;
    if (firstUse(old.slice(index), target) === 'reads') return true;
    const earlier = old.slice(0, index);
    if (isHoisted || owner === 'class') return firstUse(earlier, target) === 'reads';
    // The tests that stand above it run only when the whole file has.
    return (
      owner === 'file' && grammar !== 'bash' && functionsIn(earlier).some((one) => firstUse([one], target) === 'reads')
    );
  });
}

function functionsIn(shapes: readonly Shape[]): Shape[] {
  return shapes.flatMap((shape) => (shape.role === 'function' ? [shape] : functionsIn(shape.children)));
}

/** Most added names are new. Without this, each would cost a search of the whole block. */
const namesOfBlocks = new WeakMap<readonly Shape[], Set<string>>();
function mentions(block: readonly Shape[], name: string): boolean {
  const names = namesOfBlocks.get(block) ?? new Set(block.flatMap(namesIn));
  namesOfBlocks.set(block, names);
  return names.has(name);
}
