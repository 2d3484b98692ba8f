import { create, edit, run } from './steps.ts';

const dependency = (group, artifact, version, scope = 'compile') =>
  `    <dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version><scope>${scope}</scope></dependency>\n`;
const test = (name, wanted, call) =>
  `public class ${name}Test {\n  @org.junit.Test\n  public void works() {\n    org.junit.Assert.assertEquals(${wanted}, ${call});\n  }\n}\n`;
const CHECK = run('mvn -B -q test');

export const maven = {
  needs: ['mvn'],
  files: {
    '.gitignore': 'target\n',
    'pom.xml': `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>names</artifactId>
  <version>1.0</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies>
${dependency('junit', 'junit', '4.13.2', 'test')}  </dependencies>
</project>
`,
    'src/main/java/Names.java':
      'public class Names {\n  public static String full(String first, String last) {\n    return first + " " + last;\n  }\n}\n',
    'src/test/java/FullTest.java': test('Full', '"Ada King"', 'Names.full("Ada", "King")'),
  },
  setup: ['mvn -B -q test'],
  checks: 'mvn -B -q test',
  tasks: {
    'Leave out a missing last name': [
      edit('src/main/java/Names.java', '    return first', '    if (last == null) return first;\n    return first'),
      create('src/test/java/MissingTest.java', test('Missing', '"Ada"', 'Names.full("Ada", null)')),
      CHECK,
    ],
    'Put the last name first': [
      edit('src/main/java/Names.java', 'first + " " + last', 'last + ", " + first'),
      edit('src/test/java/FullTest.java', '"Ada King"', '"King, Ada"'),
      CHECK,
    ],
    'Capitalise a name with commons-lang3': [
      edit(
        'pom.xml',
        '  </dependencies>',
        `${dependency('org.apache.commons', 'commons-lang3', '3.12.0')}  </dependencies>`,
      ),
      create(
        'src/main/java/Proper.java',
        'public class Proper {\n  public static String of(String name) {\n    return org.apache.commons.lang3.StringUtils.capitalize(name);\n  }\n}\n',
      ),
      create('src/test/java/ProperTest.java', test('Proper', '"Ada"', 'Proper.of("ada")')),
      CHECK,
    ],
    'Never let a failing test pass the build': [
      edit(
        'pom.xml',
        '  </properties>',
        '    <maven.test.failure.ignore>false</maven.test.failure.ignore>\n  </properties>',
      ),
      CHECK,
    ],
  },
};
