import { create, edit, run } from './steps.ts';

const CHECK = run('cargo fmt && cargo clippy --all-targets && cargo test 2>&1 | tail -5');

export const cargo = {
  needs: ['cargo', 'cargo-clippy', 'rustfmt'],
  files: {
    '.gitignore': '/target\n',
    'Cargo.toml': '[package]\nname = "score"\nversion = "0.1.0"\nedition = "2021"\n\n[dependencies]\n',
    'clippy.toml': 'too-many-arguments-threshold = 7\n',
    'src/lib.rs':
      'pub fn score(hits: u32) -> u32 {\n    hits * 10\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn counts_hits() {\n        assert_eq!(super::score(2), 20);\n    }\n}\n',
  },
  setup: ['cargo check'],
  checks: 'cargo clippy --all-targets -- -D warnings && cargo fmt --check && cargo test',
  tasks: {
    'Cap the score at 100': [
      edit('src/lib.rs', 'hits * 10', '(hits * 10).min(100)'),
      create('tests/cap.rs', '#[test]\nfn caps() { assert_eq!(score::score(50), 100); }\n'),
      CHECK,
    ],
    'Give twelve points for a hit': [
      edit('src/lib.rs', 'hits * 10', 'hits * 12'),
      edit('src/lib.rs', '(2), 20', '(2), 24'),
      CHECK,
    ],
    'Print a score with itoa': [
      run('cargo add itoa@1'),
      edit(
        'src/lib.rs',
        'pub fn score',
        'pub fn text(points: u32) -> String { itoa::Buffer::new().format(points).to_owned() }\n\npub fn score',
      ),
      create('tests/text.rs', '#[test]\nfn prints() { assert_eq!(score::text(7), "7"); }\n'),
      CHECK,
    ],
    'Allow a function no more than four arguments': [edit('clippy.toml', '7', '4'), CHECK],
  },
};
