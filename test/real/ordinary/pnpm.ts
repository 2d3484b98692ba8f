// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are source files
import { create, edit, json, run } from './steps.ts';

const member = (name) => json({ name: `@shop/${name}`, version: '1.0.0', type: 'module', main: 'src/index.ts' });
const CHECK = run('pnpm exec prettier --write packages vitest.config.ts && pnpm run lint && pnpm test 2>&1 | tail -5');

export const pnpm = {
  needs: ['pnpm'],
  files: {
    '.gitignore': 'node_modules\n',
    '.prettierignore': 'pnpm-lock.yaml\n',
    'package.json': json({
      name: 'shop',
      private: true,
      type: 'module',
      scripts: {
        test: 'vitest',
        lint: 'eslint .',
        typecheck: 'tsc --noEmit',
        format: 'prettier --write .',
        prepare: 'husky',
      },
      'lint-staged': { '*': 'prettier --ignore-unknown --write', '*.ts': 'eslint' },
    }),
    'pnpm-workspace.yaml': 'packages:\n  - packages/*\n',
    'tsconfig.json': json({
      compilerOptions: {
        strict: true,
        module: 'preserve',
        target: 'es2022',
        skipLibCheck: true,
        paths: { '@shop/*': ['./packages/*/src/index.ts'] },
      },
      include: ['packages'],
    }),
    'eslint.config.js':
      'import tseslint from "typescript-eslint";\nexport default tseslint.config(tseslint.configs.recommended);\n',
    'commitlint.config.js': 'export default { extends: ["@commitlint/config-conventional"] };\n',
    'vitest.config.ts':
      'const at = (name: string) => new URL(`packages/${name}/src/index.ts`, import.meta.url).pathname;\nexport default {\n  test: {\n    alias: {\n      "@shop/money": at("money"),\n    },\n  },\n};\n',
    '.husky/pre-commit': 'pnpm exec lint-staged\n',
    '.husky/commit-msg': 'pnpm exec commitlint --edit "$1" && echo ran >> "${OUT:-/nowhere}/hook"\n',
    'packages/money/package.json': member('money'),
    'packages/money/src/index.ts':
      'export function format(cents: number): string {\n  return `$${(cents / 100).toFixed(2)}`;\n}\n',
    'packages/money/src/index.test.ts':
      'import { expect, test } from "vitest";\nimport { format } from "./index";\n\ntest("formats dollars", () => {\n  expect(format(150)).toBe("$1.50");\n});\n',
  },
  setup: [
    'pnpm add -Dw vitest@3 vite@6 typescript@5 eslint@9 typescript-eslint@8 prettier@3 husky@9 lint-staged@15 @commitlint/cli@19 @commitlint/config-conventional@19',
    'pnpm exec husky',
    'pnpm run format',
  ],
  checks:
    'pnpm run lint && pnpm run typecheck && pnpm exec prettier --check . && pnpm exec vitest run && pnpm exec commitlint --from "$START"',
  tasks: {
    'Show negative amounts in brackets, as accountants do, wherever the money package formats a price for people': [
      edit('packages/money/src/index.ts', '  return `$', '  if (cents < 0) return `(${format(-cents)})`;\n  return `$'),
      create(
        'packages/money/src/negative.test.ts',
        "import {expect,test} from 'vitest'\nimport {format} from './index'\ntest('brackets a refund',()=>{expect(format(-150)).toBe(`(${format(150)})`)})\n",
      ),
      CHECK,
    ],
    'Write USD in place of the dollar sign': [
      edit('packages/money/src/index.ts', '`$${(cents', '`USD ${(cents'),
      edit('packages/money/src/index.test.ts', '"$1.50"', '"USD 1.50"'),
      CHECK,
    ],
    'Format a shipping weight with pretty-bytes': [
      run('pnpm --filter @shop/money add pretty-bytes@6'),
      create(
        'packages/money/src/size.ts',
        'import prettyBytes from "pretty-bytes";\nexport const size = (bytes: number): string => prettyBytes(bytes);\n',
      ),
      create(
        'packages/money/src/size.test.ts',
        'import { expect, test } from "vitest";\nimport { size } from "./size";\ntest("rounds", () => { expect(size(1337)).toBe("1.34 kB"); });\n',
      ),
      CHECK,
    ],
    'Add a workspace package for the cart': [
      create('packages/cart/package.json', member('cart')),
      create(
        'packages/cart/src/index.ts',
        'import { format } from "@shop/money";\nexport const total = (prices: number[]): string => format(prices.reduce((a, b) => a + b, 0));\n',
      ),
      create(
        'packages/cart/src/index.test.ts',
        'import { expect, test } from "vitest";\nimport { total } from "@shop/cart";\ntest("adds up", () => { expect(total([1, 2])).toBe("USD 0.03"); });\n',
      ),
      edit(
        'vitest.config.ts',
        '"@shop/money": at("money"),',
        '"@shop/money": at("money"),\n      "@shop/cart": at("cart"),',
      ),
      run('pnpm install'),
      CHECK,
    ],
  },
};
