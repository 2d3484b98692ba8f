// Keeps a page of the dashboard current, and sends what its buttons ask for. All markup comes escaped from the server.

const POLL_MS = 400;
const ANSWER_SHOWN_MS = 8000;
const token = new URLSearchParams(location.search).get('token');
const byId = (id) => document.getElementById(id);
const drawn = new Map();
let version = '';
let isBusy = false;
let answerTimer = 0;

function ask(path, options = {}) {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  return fetch(`${location.pathname.replace(/\/$/, '')}/${path}`, { ...options, headers });
}

/** Replaces what has changed, and keeps the focus and what was opened. */
function draw(element, markup) {
  if (drawn.get(element.id) === markup) return;
  drawn.set(element.id, markup);
  const focused =
    element.contains(document.activeElement) &&
    (document.activeElement.id || document.activeElement.closest('[id]').id);
  const opened = [...element.querySelectorAll('details')].map(({ open }) => open);
  element.innerHTML = markup;
  const sections = element.querySelectorAll('details');
  if (sections.length === opened.length) for (const [index, one] of sections.entries()) one.open = opened[index];
  if (focused) (byId(focused)?.querySelector('summary') ?? byId(focused))?.focus({ preventScroll: true });
}

async function loadBody(iteration) {
  const response = await ask(iteration.id);
  if (response.ok) draw(iteration.lastElementChild, await response.text());
}

function drawIterations(rows) {
  const list = byId('iterations');
  for (const [index, markup] of rows.entries()) {
    const id = `iteration-${index}`;
    if (drawn.get(id) === markup) continue;
    drawn.set(id, markup);
    const old = byId(id);
    if (!old) list.insertAdjacentHTML('afterbegin', markup);
    else {
      const fresh = Object.assign(document.createElement('template'), { innerHTML: markup }).content;
      old.firstElementChild.replaceChildren(...fresh.querySelector('summary').childNodes);
      if (old.open) loadBody(old).catch(() => undefined);
    }
  }
}

async function refresh() {
  const response = await ask(`live?since=${encodeURIComponent(version)}`, { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(await response.text());
  const live = await response.json();
  version = live.version;
  document.title = live.title ?? document.title;
  for (const [id, markup] of Object.entries(live.parts)) draw(byId(id), markup);
  if (live.iterations) drawIterations(live.iterations);
  if ('canSteer' in live) byId('steer').hidden = !live.canSteer;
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

/** The buttons stay deaf until the page shows the result, so a second click cannot hit the button that takes the first's place. */
async function act(button, action, values) {
  if (isBusy) return false;
  isBusy = true;
  button.ariaDisabled = 'true';
  const response = await ask(action, { method: 'POST', body: JSON.stringify(values) }).catch(() => null);
  const text = (await response?.text()) ?? 'The dashboard did not answer, so this may not have been done.';
  Object.assign(byId('answer'), { textContent: text, className: response?.ok ? '' : 'refused' });
  clearTimeout(answerTimer);
  answerTimer = setTimeout(() => byId('answer').replaceChildren(), ANSWER_SHOWN_MS);
  await refresh().catch(() => undefined);
  button.ariaDisabled = null;
  isBusy = false;
  return Boolean(response?.ok);
}

document.addEventListener('click', (event) => {
  const button = event.target.closest('button[data-action]');
  if (button && event.detail < 2) act(button, button.dataset.action, JSON.parse(button.dataset.values));
  const linked = event.target.closest('a[href^="#iteration-"]')?.getAttribute('href').slice(1);
  if (linked) byId(linked).open = true;
});

document.addEventListener('submit', async (event) => {
  event.preventDefault();
  const form = event.target;
  // The same form sent twice has the same id, by which the server knows it.
  form.dataset.sending ||= crypto.randomUUID();
  const values = { ...Object.fromEntries(new FormData(form)), id: form.dataset.sending };
  if (!(await act(form.querySelector('button'), form.dataset.action, values))) return;
  form.reset();
  form.dataset.sending = '';
});

document.addEventListener('input', ({ target }) => target.form?.removeAttribute('data-sending'));

document.addEventListener(
  'toggle',
  ({ target }) => {
    if (target.open && target.matches('.iteration')) loadBody(target).catch(() => undefined);
  },
  true,
);

keepCurrent();
