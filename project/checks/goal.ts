import { UsageError } from '../../core/errors.ts';
import { flagOf, type Options, type ParsedOptions } from '../../core/options/options.ts';
import { Survey } from '../survey/index.ts';

// The options of a goal that is a number, before a run starts.

export function checkGoal(options: Options, given: ParsedOptions, hasTask: boolean): void {
  const [stray] = (['minimize', 'maximize', 'target'] as const).filter((option) => given[option] !== undefined);
  if (stray && !options.metric) throw new UsageError(`${flagOf(stray)} needs --metric CMD, which prints the number.`);
  if (given.metric && !hasTask)
    throw new UsageError('--metric is for one task, such as: ralph run "make it faster" --metric CMD --minimize');
  if (options.metric && hasTask && Boolean(options.minimize) === Boolean(options.maximize))
    throw new UsageError('--metric needs one of --minimize and --maximize, to say which way is better.');
}

/** The goal of the `coverage` template. `typed` may name the target, as "above 93%" does. */
export function coverageGoal(workdir: string, typed: string, options: Options): ParsedOptions {
  const named = [...typed.matchAll(/(?<!\bby +|[\d.,])(\d+(?:[.,]\d+)?) ?(?:%|per ?cent)/gi)].at(-1)?.[1];
  const target = options.target ?? (named ? Number(named.replace(',', '.')) : undefined);
  const { folder, projects } = new Survey(workdir);
  const metric =
    options.metric ?? projects.flatMap((one) => (one.folder === folder && one.ecosystem.coverage?.(folder)) || [])[0];
  if (target !== undefined && target > 100) throw new UsageError(`Coverage cannot reach ${target}%. Name up to 100.`);
  if (metric) return { metric, ...(!options.minimize && { maximize: true }), ...(target !== undefined && { target }) };
  if (target === undefined) return {};
  throw new UsageError(
    `No coverage tool was found, so nothing could tell when ${target}% is reached. Give --metric with a command that prints the percentage last.`,
  );
}
