// A SCRIPTED AGENT. No model is involved: it writes fixed answers to the tasks of the examples.
// It shows all that `--agent-cmd` asks of an agent: read the prompt on stdin, change files, print a final message.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { shelfFiles } from './shelf.mjs';

const prompt = readFileSync(0, 'utf8');
const { RALPH_ROLE: role, RALPH_TASK_ID: task, RALPH_COMPONENT: component } = process.env;

const slug = (prepare, finish) => `export function slug(title, limit = 80) {
  const words = title${prepare}.toLowerCase().match(/[a-z0-9]+/g) ?? [];${finish}
  return words.join('-');
}
`;
const WITHOUT_ACCENTS = ".normalize('NFD').replace(/\\p{M}/gu, '')";
const answers = {
  T1: slug('', ''),
  // Wrong on purpose, until the prompt shows the failing check.
  T2: slug(prompt.includes('This check is red') ? WITHOUT_ACCENTS : ".replace(/[^ -~]/g, '')", ''),
  T3: slug(WITHOUT_ACCENTS, "\n  while (words.join('-').length > limit) words.pop();"),
  money: "export const format = (cents) => '$' + (cents / 100).toFixed(2);\n",
  catalog: `import { format } from './money.js';
export const price = (item) => ({ tea: 300, cake: 450 })[item];
export const label = (item) => item + ' ' + format(price(item));
`,
  cart: `import { format } from './money.js';
export const total = (prices) => format(prices.reduce((sum, cents) => sum + cents, 0));
`,
  receipt: `import { total } from './cart.js';
import { label, price } from './catalog.js';
export const receipt = (items) => [...items.map(label), 'total ' + total(items.map(price))].join('\\n');
`,
};

// A pause, so that there is something to watch.
await sleep(role === 'review' ? 200 : 700);

if (role === 'review' && prompt.includes('It scrolls sideways:')) {
  const why = 'On a phone the page scrolls sideways.';
  console.log(JSON.stringify({ verdict: 'FRAGILE', why, followUp: 'Make the search box fit a phone' }));
} else if (role === 'review') {
  console.log(JSON.stringify({ verdict: 'RUGGED', why: 'a scripted verdict' }));
} else {
  const files = shelfFiles(component, prompt.includes('scrolls sideways')) ?? {
    [`src/${component ?? 'slug'}.js`]: answers[component ?? task],
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  console.log('Done. Everything passes.');
}
