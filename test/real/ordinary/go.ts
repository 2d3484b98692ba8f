import { create, edit, run } from './steps.ts';

const test = (name, call, wanted) =>
  `package greet\n\nimport "testing"\n\nfunc Test${name}(t *testing.T) {\n\tif got := ${call}; got != ${wanted} {\n\t\tt.Fatal(got)\n\t}\n}\n`;
const CHECK = run('gofmt -w . && go vet ./... && go test ./...');

export const go = {
  needs: ['go'],
  files: {
    'go.mod': 'module example.com/greet\n\ngo 1.21\n',
    Makefile: 'test:\n\tgo test ./...\n',
    'greet.go': 'package greet\n\nfunc Hello(name string) string {\n\treturn "Hello, " + name\n}\n',
    'greet_test.go': test('Hello', 'Hello("Ada")', '"Hello, Ada"'),
  },
  setup: [],
  history: ['Start the greeter', 'Mention the licence', 'Tidy the module'],
  subjects: /^[A-Z][a-z]+ /,
  checks: 'go vet ./... && test -z "$(gofmt -l .)" && make test',
  tasks: {
    'Greet a guest who has no name': [
      edit('greet.go', '\treturn', '\tif name == "" {\nname = "guest"\n}\n\treturn'),
      create('guest_test.go', test('Guest', 'Hello("")', 'Hello("guest")')),
      CHECK,
    ],
    'Say Hi in place of Hello': [
      edit('greet.go', '"Hello, "', '"Hi, "'),
      edit('greet_test.go', '"Hello, Ada"', '"Hi, Ada"'),
      CHECK,
    ],
    'Give each visit an id, with google/uuid': [
      create(
        'visit.go',
        'package greet\n\nimport "github.com/google/uuid"\n\nfunc Visit() string {\n\treturn uuid.NewString()\n}\n',
      ),
      create('visit_test.go', test('Visit', 'len(Visit())', '36')),
      run('go get github.com/google/uuid@v1.6.0 && go mod tidy'),
      CHECK,
    ],
    'Run the tests in a random order': [edit('Makefile', 'go test', 'go test -shuffle=on'), run('make test')],
  },
};
