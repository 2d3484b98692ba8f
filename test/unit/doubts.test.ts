import { expect, test } from 'vitest';
import { readDoubts } from '../../core/answers/doubts.ts';

test.for([
  ['Done. I could not look at the page.', ['I could not look at the page.']],
  ['It works, but I couldn’t really test it on macOS.', ["It works, but I couldn't really test it on macOS."]],
  ['- **Doubt:** no real server was at hand', ['no real server was at hand']],
  ['The retry path remains untested.', ['The retry path remains untested.']],
  ['Made it.\nDoubt: Outlook may join\nthe lines.\nCommit: feat: mail\n\nBye', ['Outlook may join the lines.']],
  ['Doubt: none', []],
  ['Users could not see the button, which is mended.', []],
  ['```\nI could not run it\n```', []],
])('%j has the doubts %j', ([message, doubts]) => {
  expect(readDoubts(message)).toEqual(doubts);
});
