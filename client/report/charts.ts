import { formatDuration } from '../../core/duration.ts';
import { waves } from '../../core/tasks/graph.ts';
import { figure, type MetricStatus } from '../../core/tasks/metric.ts';
import { clip, dollars } from '../../core/text.ts';
import { labelOf } from './attempts.ts';
import type { Iteration, ReportData } from './data.ts';
import { type Html, html } from './html.ts';

// Across a chart, places are in percent, and down it in pixels. So it fits any width, and its labels keep their size.

const TICKS = [0, 0.5, 1];
const KINDS = ['analyze', 'implement', 'validate', 'review', 'record', 'waiting'] as const;
const THINNEST_LINKED_ROW = 6;
const LABEL_X = -8;

type Bar = Record<'x' | 'y' | 'width' | 'height', number>;

const round = (value: number): number => Math.round(value * 100) / 100;

function chart(label: string, bottom: number, content: Html): Html {
  return html`<div class="chart"><svg role="img" aria-label="${label}" width="100%" height="${bottom + 22}">${content}</svg></div>`;
}

/** A path takes no percentages, so paths are drawn in a box that is stretched. */
function stretched(bottom: number, paths: Html | Html[]): Html {
  return html`<svg viewBox="0 0 100 ${bottom}" preserveAspectRatio="none" width="100%" height="${bottom}">${paths}</svg>`;
}

function timeScale({ clock }: ReportData): (at: number) => number {
  const total = Math.max(1, clock.total);
  return (at) => round((100 * clock.at(at)) / total);
}

function timeAxis({ clock }: ReportData, bottom: number): Html[] {
  return TICKS.map(
    (share) =>
      html`<line class="grid" x1="${share * 100}%" x2="${share * 100}%" y1="0" y2="${bottom}"/><text class="axis" x="${share * 100}%" y="${bottom + 16}" text-anchor="${share === 1 ? 'end' : 'middle'}">${share ? formatDuration(share * clock.total) : '0'}</text>`,
  );
}

/** A row for each iteration, with its phases along the run's time. */
export function timeline(report: ReportData): Html {
  const row = Math.min(22, 1200 / report.iterations.length);
  const bottom = round(row * report.iterations.length);
  const x = timeScale(report);
  const barOf = ({ from, to }: Iteration['spans'][number], index: number): Bar => ({
    x: x(from),
    y: round((index + 0.15) * row),
    width: Math.max(0.15, round(x(to) - x(from))),
    height: Math.max(1, round(row * 0.7)),
  });
  const rows =
    row >= THINNEST_LINKED_ROW ? linkedRows(report, row, barOf) : stretched(bottom, phaseShapes(report, barOf));
  const legend = KINDS.map((phase) => html`<span><i class="${phase}"></i>${phase}</span> `);
  return html`<p class="legend">${legend}</p>${chart('The phases of each iteration over time', bottom, html`${timeAxis(report, bottom)}${rows}`)}`;
}

type BarOf = (span: Iteration['spans'][number], index: number) => Bar;

function linkedRows({ iterations }: ReportData, row: number, barOf: BarOf): Html[] {
  return iterations.map((iteration, index) => {
    const bars = iteration.spans.map((span) => {
      const { x, y, width, height } = barOf(span, index);
      return html`<rect class="${span.phase}" x="${x}%" y="${y}" width="${width}%" height="${height}"><title>${labelOf(iteration)} ${span.phase}: ${formatDuration(span.to - span.from)}</title></rect>`;
    });
    const label =
      row >= 12 &&
      html`<text class="${iteration.recorded && iteration.recorded.result !== 'verified' && 'bad'}" x="${LABEL_X}" y="${round((index + 0.7) * row)}" text-anchor="end">${clip(iteration.component ?? iteration.id, 9)} #${iteration.number}</text>`;
    return html`<a href="#iteration-${index}-body">${label}${bars}</a>`;
  });
}

/** Rows too thin to point at are one shape for each phase, since thousands of elements make a page slow. */
function phaseShapes({ iterations }: ReportData, barOf: BarOf): Html[] {
  return KINDS.map((kind) => {
    const outlines = iterations
      .flatMap(({ spans }, index) => spans.filter(({ phase }) => phase === kind).map((span) => barOf(span, index)))
      .map(({ x, y, width, height }) => `M${x} ${y}h${width}v${height}h-${width}z`);
    return html`<path class="${kind}" d="${outlines.join('')}"/>`;
  });
}

/** The cost so far, on the same time axis. */
export function costPlot(report: ReportData): Html {
  const total = report.costs.at(-1)?.total;
  if (!total) return html`<p class="quiet">The agent reported no cost.</p>`;
  const x = timeScale(report);
  const bottom = 130;
  const y = (amount: number): number => round(bottom - (amount / total) * (bottom - 10));
  const steps = `M0 ${bottom}${report.costs.map(({ at, total: sum }) => `H${x(at)}V${y(sum)}`).join('')}H100`;
  const amounts = [0, 0.5, 1].map(
    (share) =>
      html`<text class="axis" x="${LABEL_X}" y="${y(share * total) + 4}" text-anchor="end">${dollars(share * total)}</text>`,
  );
  const paths = stretched(bottom, html`<path class="area" d="${steps}V${bottom}Z"/><path class="cost" d="${steps}"/>`);
  return chart('The cost over time', bottom, html`${timeAxis(report, bottom)}${amounts}${paths}`);
}

/** Each measured attempt as a dot, and the best so far as a line. */
export function metricPlot({ start, target, history }: MetricStatus): Html {
  const points = [{ iteration: 0, value: start, kept: true }, ...history];
  const values = [...points.map(({ value }) => value), target ?? start];
  const [low, high, bottom] = [Math.min(...values), Math.max(...values), 170];
  const last = Math.max(1, points.at(-1)?.iteration ?? 0);
  const x = (iteration: number): number => round((100 * iteration) / last);
  const y = (value: number): number => round(bottom - 10 - ((value - low) / (high - low || 1)) * (bottom - 30));
  const steps = points.flatMap(({ iteration, value, kept }) => (kept ? `H${x(iteration)}V${y(value)}` : []));
  // A level that is close to the target would be written over it.
  const ends = [...new Set([low, high])].filter((value) => target === null || Math.abs(y(value) - y(target)) > 14);
  const levels = [...ends, ...(target === null ? [] : [target])].map(
    (value) =>
      html`<line class="${value === target ? 'target' : 'grid'}" x1="0" x2="100%" y1="${y(value)}" y2="${y(value)}"/><text class="axis" x="${LABEL_X - 4}" y="${y(value) + 4}" text-anchor="end">${value === target && 'target '}${figure(value)}</text>`,
  );
  const dots = points.map(({ iteration, value, kept }) => {
    const name = iteration === 0 ? 'start' : `#${iteration}`;
    const label =
      iteration % Math.ceil(last / 6) === 0 &&
      html`<text class="axis" x="${x(iteration)}%" y="${bottom + 16}" text-anchor="middle">${name}</text>`;
    return html`<circle class="${kept ? 'kept' : 'missed'}" cx="${x(iteration)}%" cy="${y(value)}" r="5"><title>${name}: ${figure(value)}${kept ? '' : ', thrown away'}</title></circle>${label}`;
  });
  const best = stretched(bottom, html`<path class="cost" d="M0 ${y(start)}${steps.join('')}H100"/>`);
  return chart('The metric of each attempt. A hollow dot was thrown away', bottom, html`${levels}${best}${dots}`);
}

/** Components from left to right in dependency order. */
export function componentGraph({ graph, status }: ReportData): Html {
  const [boxWidth, boxHeight, stepX, stepY] = [160, 42, 220, 56];
  const levels = waves(graph);
  const places = new Map(
    levels.flatMap((level, column) =>
      level.map(({ name }, row) => [name, { x: column * stepX + 2, y: row * stepY + 2 }] as const),
    ),
  );
  const at = (name: string): { x: number; y: number } => places.get(name) ?? { x: 0, y: 0 };
  const edges = graph.flatMap(({ name, dependsOn }) =>
    dependsOn.map((dependency) => {
      const [x1, y1, x2, y2] = [
        at(dependency).x + boxWidth,
        at(dependency).y + boxHeight / 2,
        at(name).x,
        at(name).y + boxHeight / 2,
      ];
      return html`<path class="edge" d="M${x1} ${y1}C${x1 + 30} ${y1} ${x2 - 30} ${y2} ${x2} ${y2}"/>`;
    }),
  );
  const boxes = graph.map(({ name }) => {
    const state = status.components.find((component) => component.name === name)?.state ?? 'pending';
    const { x, y } = at(name);
    return html`<g class="node ${state}"><rect x="${x}" y="${y}" width="${boxWidth}" height="${boxHeight}" rx="6"/><text x="${x + 10}" y="${y + 18}">${clip(name, 22)}</text><text class="axis" x="${x + 10}" y="${y + 34}">${state}</text></g>`;
  });
  const height = Math.max(...levels.map((level) => level.length)) * stepY;
  return html`<div class="scroll"><svg role="img" aria-label="The components and their dependencies" width="${levels.length * stepX}" height="${height}">${edges}${boxes}</svg></div>`;
}
