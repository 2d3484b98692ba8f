#!/usr/bin/env node
// A stand-in for the GitHub CLI that follows its documented JSON. Its state is in $OUT/github.json.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

const file = `${process.env.OUT}/github.json`;
const state = { pulls: [], runs: [], ...(existsSync(file) && JSON.parse(readFileSync(file, 'utf8'))) };
const args = process.argv.slice(2);
const flag = (name) => args[args.indexOf(name) + 1];
const list = (rows) =>
  JSON.stringify(
    rows.map((row) =>
      Object.fromEntries(
        flag('--json')
          .split(',')
          .map((field) => [field, row[field]]),
      ),
    ),
  );

const commands = {
  'pr list': () => list(state.pulls.filter((pull) => pull.state === 'OPEN').reverse()),
  'run list': () => list(state.runs.filter((run) => run.workflow === flag('--workflow'))),
  'pr create'() {
    const number = state.pulls.length + 1;
    const url = `https://github.example/o/r/pull/${number}`;
    state.pulls.push({
      number,
      url,
      state: 'OPEN',
      title: flag('--title'),
      headRefName: flag('--head'),
      baseRefName: flag('--base'),
    });
    return url;
  },
  'pr merge'() {
    state.pulls[Number(args[2]) - 1].state = 'MERGED';
    return '';
  },
};
console.log(commands[args.slice(0, 2).join(' ')]());
writeFileSync(file, JSON.stringify(state));
