export const PROJECT_FILE =
  /(^|\/)(package\.json|pyproject\.toml|requirements[^/]*\.txt|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?|\.gitignore|AGENTS\.md)$/;

/** Names that a runner collects. */
export const TEST_NAME =
  /(^|\/)(test_[^/]*\.py|[^/]*_(test|spec)\.\w+|[^/]*\.(test|spec)\.\w+|tests?\.(py|rs|[cm]?[jt]s)|test-[^/]*\.[cm]?[jt]s|[^/]*(Tests?|IT|TestCase)\.(java|kt)|Test[A-Z][^/]*\.(java|kt))$/;

const TEST_FOLDER = /(^|\/)(tests?|__tests__|spec|e2e|testdata|__snapshots__)\//;

export const SOURCE = /\.([cm]?[jt]sx?|py|go|rs|java|kt|rb|sh|bats|php|cs|swift|c|cc|cpp)$/;

export function isTestFile(path: string): boolean {
  return TEST_NAME.test(path) || (TEST_FOLDER.test(path) && !/\.md$|\/\.gitkeep$/.test(path));
}
