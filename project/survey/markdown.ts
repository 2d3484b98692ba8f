import { quote } from 'shell-quote';
import type { Folder } from './folder.ts';
import { dependenciesOf, localTool } from './node.ts';

// The plan is Markdown that the engine edits, so it must stay as the project's own tools want it.

const MARKDOWN_TOOL = /prettier|markdownlint|dprint|mdformat|remark|deno fmt|cspell|codespell|typos|textlint|\bvale\b/;

/** The command that formats Markdown from stdin to stdout as the project wants it for this path. Null if it has none. */
export function markdownFormatter(folder: Folder, gates: readonly string[], path: string): string | null {
  const file = quote([path]);
  const said = gates.join('\n');
  if (dependenciesOf(folder).includes('prettier')) return localTool(folder, `prettier --stdin-filepath ${file}`);
  const prettier = /(?:npx (?:-\S+ )*)?[^\s;&|(]*prettier(?=\s)/.exec(said)?.[0];
  if (prettier) return `${prettier} --stdin-filepath ${file}`;
  if (/deno fmt/.test(said)) return 'deno fmt --ext md -';
  if (/dprint/.test(said)) return `dprint fmt --stdin ${file}`;
  return /mdformat/.test(said) ? 'mdformat -' : null;
}

/** Whether these gates, or the tools that the folder has set up, format, lint or spell-check Markdown. */
export function checksMarkdown(folder: Folder | null, gates: readonly string[]): boolean {
  const signs = folder?.upwards.flatMap((one) => [...one.names, one.text('.pre-commit-config.yaml')]) ?? [];
  return [...gates, ...(folder ? dependenciesOf(folder) : []), ...signs].some((text) => MARKDOWN_TOOL.test(text));
}
