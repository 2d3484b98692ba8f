// The scripted answers to the tasks of the web app: for each, a feature and a browser test of it.

const test = (name, steps) => `import { expect, test } from '@playwright/test';

test('${name}', async ({ page }) => {
  await page.goto('/');
  ${steps.join('\n  ')}
});
`;

/** `isToldOfWidth` is whether the prompt says that the page scrolls sideways. Until it does, one box is too wide. */
export const shelfFiles = (task, isToldOfWidth) =>
  ({
    T1: {
      'features/add.js': `export default (app, db) => {
  app.post('/books', (request, response) => {
    db.run('INSERT INTO books VALUES (?)', request.body.title);
    response.redirect('/');
  });
  return () => '<form method="post" action="/books"><input name="title" aria-label="Title" required> <button>Add</button></form>';
};
`,
      'test/add.spec.js': test('adds a book', [
        "await page.getByLabel('Title').fill('Persuasion', { timeout: 3000 });",
        "await page.getByRole('button', { name: 'Add' }).click();",
        "await expect(page.getByRole('listitem')).toHaveText(['Middlemarch', 'Frankenstein', 'Persuasion']);",
      ]),
    },
    T2: {
      'features/count.js': `export default (_app, db) => () => '<p>' + db.get('SELECT count(*) AS n FROM books').n + ' books</p>';\n`,
      'test/count.spec.js': test('counts the books', [
        "expect(await page.content()).toContain((await page.getByRole('listitem').count()) + ' books');",
      ]),
    },
    T3: {
      'features/find.js': `export default () => () =>
  '<form><input name="q" aria-label="Search" placeholder="Search" style="width: ${isToldOfWidth ? '90%' : '30rem'}"></form>';
`,
      'test/find.spec.js': test('finds a book', [
        "await page.getByLabel('Search').fill('frank', { timeout: 3000 });",
        "await page.keyboard.press('Enter');",
        "await expect(page.getByRole('listitem')).toHaveText(['Frankenstein']);",
      ]),
    },
  })[task];
