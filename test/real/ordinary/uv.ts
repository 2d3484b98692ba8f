import { create, edit, run } from './steps.ts';

const hook = (id, entry, types) =>
  `      - id: ${id}\n        name: ${id}\n        entry: uv run ${entry}\n        language: system\n        types: [${types}]\n`;
const CHECK = run('uv run ruff format . && uv run ruff check . && uv run pytest -q');

export const uv = {
  needs: ['uv'],
  files: {
    '.gitignore': '.venv\n__pycache__\n',
    'pyproject.toml':
      '[project]\nname = "words"\nversion = "1.0.0"\nrequires-python = ">=3.9"\ndependencies = []\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    '.pre-commit-config.yaml': `repos:\n  - repo: local\n    hooks:\n${[
      hook('ruff', 'ruff check --fix', 'python'),
      hook('ruff-format', 'ruff format', 'python'),
      hook('end-of-file-fixer', 'end-of-file-fixer', 'text'),
      hook('trailing-whitespace', 'trailing-whitespace-fixer', 'text'),
    ].join('')}`,
    'words.py': 'def title(text):\n    return text.capitalize()\n',
    'tests/test_words.py':
      'from words import title\n\n\ndef test_title():\n    assert title("big news") == "Big news"\n',
  },
  setup: ['uv add --dev pytest ruff pre-commit pre-commit-hooks', 'uv run pre-commit install'],
  checks:
    'uv run ruff check . && uv run ruff format --check . && uv run pytest -q && uv run pre-commit run --all-files',
  tasks: {
    'Trim the spaces around a title': [
      edit('words.py', 'text.', 'text.strip().'),
      create('tests/test_trim.py', 'from words import title\n\ndef test_trims():\n    assert title(" a ") == "A"\n'),
      CHECK,
    ],
    'Capitalise every word of a title': [
      edit('words.py', 'capitalize', 'title'),
      edit('tests/test_words.py', 'Big news', 'Big News'),
      CHECK,
    ],
    'Make plurals with the inflection package': [
      run('uv add inflection'),
      create('plural.py', 'import inflection\n\n\ndef plural(word):\n    return inflection.pluralize(word)\n'),
      create(
        'tests/test_plural.py',
        'from plural import plural\n\n\ndef test_plural():\n    assert plural("box") == "boxes"\n',
      ),
      CHECK,
    ],
    'Treat unknown markers as errors': [
      edit('pyproject.toml', 'pythonpath =', 'addopts = "--strict-markers"\npythonpath ='),
      CHECK,
    ],
  },
};
