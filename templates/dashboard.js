// Keeps a page of the dashboard current, and sends what its buttons ask for. All markup comes escaped from the server.
import morphdom from 'morphdom';
import { formatDuration } from '../core/duration.ts';

const POLL_MS = 400;
const ANSWER_SHOWN_MS = 12_000;
/** A merge or a drop runs checks. Other buttons wait only this long for it. */
const DEAF_MS = 3000;
const token = new URLSearchParams(location.search).get('token');
const byId = (id) => document.getElementById(id);
/** By element: the markup that it shows, and for a body the stamp that was last asked for. */
const drawn = new WeakMap();
const asked = new WeakMap();
const busy = new Set();
let version = '';
let deafUntil = 0;
let answerTimer = 0;
let clockOffset = 0;
let pointer = null;

function ask(path, options = {}) {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  return fetch(`${location.pathname.replace(/\/$/, '')}/${path}`, { ...options, headers });
}

/** Changes only what differs. What the reader has opened, typed or fetched stays as it is. */
function draw(element, markup) {
  if (drawn.get(element) === markup) return;
  drawn.set(element, markup);
  morphdom(element, Object.assign(document.createElement('div'), { innerHTML: markup }), {
    childrenOnly: true,
    onBeforeElUpdated(old, fresh) {
      if (old.matches('details')) fresh.open = old.open;
      if (old.matches('[data-stamp]')) Object.assign(old.dataset, fresh.dataset);
      return !old.matches('[data-stamp], input, textarea, [aria-disabled]');
    },
  });
}

/** Makes changes, and then scrolls so that what is under the pointer, or else at the top of the window, has not moved. */
function inPlace(change) {
  const pointed = pointer && document.elementFromPoint(...pointer)?.closest('button, summary, a, textarea');
  const anchor = pointed || (scrollY > 0 && document.elementFromPoint(innerWidth / 2, 8)?.closest('main *'));
  const anchors = [];
  for (let one = anchor; one && one.localName !== 'main'; one = one.parentElement)
    anchors.push([one, one.getBoundingClientRect().top]);
  change();
  tick();
  const [kept, top] = anchors.find(([one]) => one.isConnected) ?? [];
  if (!kept) return;
  scrollBy(0, kept.getBoundingClientRect().top - top);
  // At the top of the page there is no room to scroll back, so a gap stands in until the pointer moves on.
  const left = top - kept.getBoundingClientRect().top;
  if (pointed && left >= 1)
    document.body.style.paddingTop = `${Number.parseFloat(document.body.style.paddingTop || 0) + left}px`;
}

function tick() {
  for (const time of document.querySelectorAll('time[data-from]')) {
    const seconds = Math.floor((Date.now() + clockOffset - Number(time.dataset.from)) / 1000);
    time.textContent = formatDuration(Math.max(1, seconds) * 1000);
  }
}

/** Fetches the bodies that are open, and new or changed. */
async function loadBodies() {
  const isDue = (body) => asked.get(body) !== body.dataset.stamp && !body.closest('details:not([open])');
  const due = [...document.querySelectorAll('details[open] > [data-stamp]')].filter(isDue);
  const load = async (body) => {
    const { stamp } = body.dataset;
    asked.set(body, stamp);
    const response = await ask(body.id).catch(() => null);
    const markup = response?.ok && (await response.text());
    if (!response) asked.delete(body);
    if (markup && asked.get(body) === stamp) inPlace(() => draw(body, markup));
    return Boolean(markup);
  };
  if ((await Promise.all(due.map(load))).includes(true)) await loadBodies();
}

async function refresh() {
  const response = await ask(`live?since=${encodeURIComponent(version)}`, { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(await response.text());
  const live = await response.json();
  version = live.version;
  clockOffset = (live.now ?? Date.now()) - Date.now();
  document.title = live.title ?? document.title;
  inPlace(() => {
    for (const [id, markup] of Object.entries(live.parts)) draw(byId(id), markup);
    if ('canSteer' in live) byId('steer').hidden = !live.canSteer;
  });
  await loadBodies();
}

async function keepCurrent() {
  for (; ; await new Promise((resolve) => setTimeout(resolve, POLL_MS))) {
    const problem = await refresh().then(
      () => null,
      (error) => (error.constructor === Error ? error.message : 'The dashboard does not answer. Trying again…'),
    );
    Object.assign(byId('offline'), { hidden: problem === null, textContent: problem });
  }
}

/** Opens all that holds a place on the page, fetches it, and goes there. */
async function reveal(id) {
  for (let holder = null; ; ) {
    const next = byId(id) ?? [...document.querySelectorAll(`[data-holds~="${CSS.escape(id)}"]`)].at(-1);
    if (!next || next === holder) break;
    holder = next;
    for (let one = next.closest('details'); one; one = one.parentElement.closest('details')) one.open = true;
    await loadBodies();
  }
  (byId(id)?.closest('details') ?? byId(id))?.scrollIntoView();
}

function say(text, isRefusal) {
  Object.assign(byId('answer'), { textContent: text, className: isRefusal ? 'refused' : '' });
  clearTimeout(answerTimer);
  // Why nothing was done stays until it is clicked away.
  if (!isRefusal) answerTimer = setTimeout(() => byId('answer').replaceChildren(), ANSWER_SHOWN_MS);
}

/** The buttons stay deaf until the page shows the result, so a second click cannot hit the button that takes the first's place. */
async function act(button, action, values) {
  if (busy.has(button) || (busy.size > 0 && Date.now() < deafUntil)) return false;
  busy.add(button);
  deafUntil = Date.now() + DEAF_MS;
  button.ariaDisabled = 'true';
  if (['merge', 'drop', 'redo'].includes(action)) say('Checking the result first…', false);
  const response = await ask(action, { method: 'POST', body: JSON.stringify(values) }).catch(() => null);
  say((await response?.text()) ?? 'The dashboard did not answer, so this may not have been done.', !response?.ok);
  await refresh().catch(() => undefined);
  button.ariaDisabled = null;
  busy.delete(button);
  return Boolean(response?.ok);
}

/** An answer that is typed and not sent yet goes along with a resume. */
async function send(button, action, values) {
  const typed = action === 'resume' ? byId('steer').elements.note.value : '';
  const isDone = await act(button, action, typed ? { ...values, note: typed } : values);
  if (isDone && typed) byId('steer').reset();
  return isDone;
}

document.addEventListener('click', (event) => {
  const button = event.target.closest('button[data-action]');
  if (button && event.detail < 2) send(button, button.dataset.action, JSON.parse(button.dataset.values));
  if (event.target.id === 'answer' && !String(getSelection())) event.target.replaceChildren();
  const linked = event.target.closest('a[href^="#"]')?.getAttribute('href').slice(1);
  if (!linked) return;
  event.preventDefault();
  reveal(linked);
});

const formIds = new WeakMap();

document.addEventListener('submit', async (event) => {
  event.preventDefault();
  const form = event.target;
  // The same form sent twice has the same id, by which the server knows it.
  if (!formIds.has(form)) formIds.set(form, crypto.randomUUID());
  const values = { ...Object.fromEntries(new FormData(form)), id: formIds.get(form) };
  if (!(await send(form.querySelector('button'), form.dataset.action, values))) return;
  form.reset();
  formIds.delete(form);
});

document.addEventListener('input', ({ target }) => target.form && formIds.delete(target.form));
document.addEventListener('toggle', () => loadBodies(), true);
document.addEventListener('pointermove', ({ clientX, clientY, target }) => {
  pointer = [clientX, clientY];
  if (!target.closest('main')) document.body.style.paddingTop = '';
});
document.documentElement.addEventListener('pointerleave', () => {
  pointer = null;
});

keepCurrent();
