import type { Picture } from '../../core/status/events.ts';
import { dataUrlOf } from '../../store/pictures.ts';
import type { StoredRun } from '../../store/runs.ts';
import type { Iteration } from './data.ts';
import { type Html, html } from './html.ts';

/** What the pictures of one page may take, as they are written there. */
const BUDGET = 30 * 1024 ** 2;

/** Gives each iteration's pictures as markup. Those that are asked for first get the room. */
export function gallery(run: StoredRun): (iteration: Iteration, place?: string) => Html {
  let room = BUDGET;
  const show = (when: string, { label, file, notes }: Picture): Html => {
    const url = file && room > 0 ? dataUrlOf(run, file) : null;
    room -= url?.length ?? 0;
    const missing = file && !url && html`<p class="quiet">This page has no room for the picture.</p>`;
    return html`<figure><figcaption>${when}${notes.map((note) => html`<br><span class="bad">${note}</span>`)}</figcaption>${url && html`<img loading="lazy" alt="${label}, ${when}" src="${url}">`}${missing}</figure>`;
  };
  return ({ pictures, index }, place = `iteration-${index}`) => {
    const pairs = pictures?.after.map((after) => {
      const before = pictures.before.find(({ label }) => label === after.label);
      const isSame = before?.file === after.file && String(before.notes) === String(after.notes);
      return html`<h4>${after.label}</h4><div class="pictures">${before && !isSame && show('before', before)}${show(isSame ? 'unchanged' : 'after', after)}</div>`;
    });
    return html`${pairs && html`<details id="${place}-pictures" open><summary>Pictures</summary>${pairs}</details>`}`;
  };
}
