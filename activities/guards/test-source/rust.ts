import { parserOf, type SyntaxNode } from '../../../system/syntax.ts';

const MARKS_TEST = /^#\[(cfg\((all\()?test\b|(\w+::)*(rs)?test\b)/;

/** The test modules and test functions of a Rust source file, or nothing if it has none. */
export async function rustTests(source: string): Promise<string> {
  if (!source.includes('test')) return '';
  const testsIn = ({ children }: SyntaxNode): string[] => {
    let attributes: SyntaxNode[] = [];
    return children.flatMap((item) => {
      if (item.type === 'attribute_item') attributes.push(item);
      if (item.type === 'attribute_item' || item.type.endsWith('comment')) return [];
      const own = attributes;
      attributes = [];
      const body = item.children.find(({ field }) => field === 'body');
      if (!body) return [];
      if (own.some(({ start, end }) => MARKS_TEST.test(source.slice(start, end).replace(/\s/g, ''))))
        return [source.slice(own[0]?.start, item.end)];
      return body.type === 'declaration_list' ? testsIn(body) : [];
    });
  };
  return testsIn((await parserOf('rust'))(source).root).join('\n');
}
