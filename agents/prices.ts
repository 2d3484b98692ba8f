import { join } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import type { Tokens } from '../core/status/events.ts';
import { shipped } from '../system/disk/shipped.ts';
import { readYaml } from '../system/disk/yaml-file.ts';

const rate = z.coerce.number({ error: 'expected dollars per million tokens, such as 1.25' }).min(0);
const price = z.strictObject({
  input: rate,
  output: rate,
  cacheRead: rate.optional(),
  cacheWrite: rate.optional(),
  longCostsMore: z.union([z.boolean(), z.stringbool()]).optional(),
  contextWindow: z.coerce.number().min(1000).optional(),
});
const table = z
  .record(z.string(), price, { error: 'expected a model name, with its input and output prices under it' })
  .nullable();

export type Price = z.output<typeof price>;

/** For a model that has no price, where its calls must be counted: the dearest model in ordinary use. */
export const CAUTIOUS_PRICE: Price = { input: 10, cacheRead: 1, cacheWrite: 12.5, output: 50, longCostsMore: true };

/** The tokens in a text of this length, reckoned on the high side. */
export function tokensIn(characters: number): number {
  return Math.ceil(characters / 3);
}

export function userPrices(home: string): string {
  return join(home, 'prices.yml');
}

/** The user's table comes before the shipped one. Within each, the longest pattern that matches wins. */
export function priceOf(home: string, model: string | null): Price | null {
  if (!model) return null;
  for (const file of [userPrices(home), shipped('templates', 'prices.yml')]) {
    const prices = Object.entries(readYaml(file, Object.keys(price.shape)).parse(table) ?? {});
    const matching = prices.filter(
      ([pattern]) => pattern === model || picomatch.isMatch(model.replace(/^.*\//, ''), pattern, { nocase: true }),
    );
    const [best] = matching.sort(([a], [b]) => b.length - a.length);
    if (best) return best[1];
  }
  return null;
}

/** OpenAI bills a request of more tokens than this at twice the price for what goes in, and one and a half for what comes out. */
export const LONG_REQUEST = 272_000;

/** `long` is the part of the tokens that was in such requests. */
export function estimate(tokens: Tokens, price: Price, long?: Tokens): number {
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  const costIn = (some: Tokens): number =>
    some.input * input + some.cacheRead * cacheRead + some.cacheWrite * cacheWrite;
  const surcharge = long && price.longCostsMore ? costIn(long) + (long.output * output) / 2 : 0;
  return Math.round(costIn(tokens) + tokens.output * output + surcharge) / 1e6;
}
