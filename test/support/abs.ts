// A project whose `abs` is wrong for negative numbers, which its one test does not show.

export const testOf = (name, assertion) =>
  `const { test } = require('node:test');\nconst { equal } = require('node:assert');\nconst { abs } = require('../abs.js');\ntest('${name}', () => equal(${assertion}));\n`;
export const FILES = {
  'PLAN.md': '- [ ] Make abs right\n',
  'package.json': JSON.stringify({ scripts: { test: 'node --test' } }),
  'abs.js': 'exports.abs = (n) => n;\n',
  'test/abs.test.js': testOf('positive', 'abs(1), 1'),
};
export const write = (path, text) => `cat > ${path} <<'END'\n${text}END\n`;
