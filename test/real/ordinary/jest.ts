// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are source files
import { create, edit, json, run } from './steps.ts';

export const jest = {
  needs: ['npm'],
  files: {
    '.gitignore': 'node_modules\n',
    'package.json': json({ name: 'cards', version: '1.0.0', scripts: { test: 'jest' } }),
    'jest.config.js': "module.exports = { testEnvironment: 'node' };\n",
    'card.js': 'exports.card = (name) => ({ greeting: `Hello, ${name}` });\n',
    'card.test.js':
      "const { card } = require('./card');\n\ntest('a card', () => {\n  expect(card('Ada')).toMatchSnapshot();\n});\n",
  },
  setup: ['npm install -D jest@29', 'npx jest --ci=false'],
  checks: 'npx jest --ci',
  tasks: {
    'Greet a guest who has no name': [
      edit('card.js', '(name)', "(name = 'guest')"),
      create('guest.test.js', "test('a guest', () => {\n  expect(require('./card').card()).toMatchSnapshot();\n});\n"),
      run('npx jest'),
    ],
    'End the greeting with an exclamation mark': [edit('card.js', '${name}`', '${name}!`'), run('npx jest -u')],
    'Say how long a card is valid, with the ms package': [
      run('npm install ms@2'),
      create('valid.js', "exports.validFor = (millis) => require('ms')(millis);\n"),
      create(
        'valid.test.js',
        "test('days', () => {\n  expect(require('./valid').validFor(172800000)).toBe('2d');\n});\n",
      ),
      run('npm test'),
    ],
    'Restore mocks between tests': [
      edit('jest.config.js', "'node'", "'node', restoreMocks: true"),
      run('npm run test'),
    ],
  },
};
