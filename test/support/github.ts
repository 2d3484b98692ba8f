import { createServer } from 'node:http';
import { join } from 'node:path';

const NOT_FOUND = { status: 404, json: { message: 'Not Found' } };

/**
 * A stand-in for GitHub's API, for the real `gh`. It has the repository `team/shop`, and `me/shop` as its fork. `gh` is
 * set up to send every request to its Unix socket, and git to push to a folder.
 */
export async function standInGitHub(r, { pulls = [], runs = [], issues = [], intercept = () => null } = {}) {
  /** By commit: the check runs, each with its `log`. */
  const jobs = {};
  const tipOf = (branch, owner = 'team') => r.git('-C', `../${owner}.git`, 'rev-parse', branch);
  const server = createServer(async (request, response) => {
    const chunks = [];
    for await (const chunk of request) chunks.push(chunk);
    const url = new URL(request.url, 'http://github.localhost');
    const body = JSON.parse(Buffer.concat(chunks).toString() || 'null');
    const isGraphql = url.pathname.endsWith('/graphql');
    const serve = () => {
      const json = isGraphql ? { data: graphql(body, pulls) } : rest(url, pulls, runs);
      if (json) return { json };
      const ofReview = serveReview(request.method, url.pathname, body, { pulls, jobs, tipOf });
      return (
        ofReview ??
        (/\/(issues|collaborators)\b/.test(url.pathname) ? serveIssues(request.method, url, body, issues) : NOT_FOUND)
      );
    };
    const name = isGraphql ? /(?:query|mutation) (\w+)/.exec(body.query)?.[1] : url.pathname;
    const {
      status = 200,
      headers,
      json = {},
      text,
    } = (await intercept(isGraphql ? 'GRAPHQL' : request.method, name, serve)) ?? serve();
    response
      .writeHead(status, { 'content-type': text ? 'text/plain' : 'application/json', ...headers })
      .end(text ?? JSON.stringify(json));
  });
  const socket = join(r.out, 'github.sock');
  await new Promise((resolve) => server.listen(socket, resolve));
  server.unref();
  r.write({ '../gh/config.yml': `version: "1"\nhttp_unix_socket: ${socket}\n` });
  Object.assign(r.env, {
    GH_CONFIG_DIR: join(r.out, 'gh'),
    GH_HOST: 'github.localhost',
    GH_TOKEN: 'a-made-up-token',
    GH_NO_UPDATE_NOTIFIER: '1',
    GH_TELEMETRY: 'false',
  });
  const addRemote = (name, owner) => {
    r.git('init', '-q', '--bare', `../${owner}.git`);
    r.git('remote', 'add', name, `https://github.localhost/${owner}/shop`);
    r.git('config', `url.${join(r.out, owner)}.git.pushInsteadOf`, `https://github.localhost/${owner}/shop`);
  };
  return { pulls, runs, issues, jobs, tipOf, addRemote };
}

export function pullRequest(number, head, baseRefName, more = {}) {
  const [headRefName, login = 'team'] = head.split(':').reverse();
  return {
    ...{
      id: String(number),
      number,
      title: head,
      state: 'OPEN',
      url: `https://github.localhost/team/shop/pull/${number}`,
    },
    ...{ headRefName, baseRefName, isCrossRepository: login !== 'team', headRepositoryOwner: { login } },
    ...{ hasConflict: false, onLines: [], verdicts: [], said: [] },
    ...more,
  };
}

function graphql({ query, variables: { input, ...variables } = {} }, pulls) {
  const page = (nodes) => ({ repository: { pullRequests: { totalCount: nodes.length, nodes, pageInfo: {} } } });
  const open = pulls.filter(({ state }) => state === 'OPEN').reverse();
  switch (/(?:query|mutation) (\w+)/.exec(query)?.[1]) {
    case 'RepositoryInfo':
      return {
        repository: { id: 'R', name: 'shop', owner: { login: variables.owner }, defaultBranchRef: { name: 'main' } },
      };
    case 'PullRequestList':
      return page(open);
    case 'PullRequestForBranch':
      return page(open.filter(({ headRefName }) => headRefName === variables.headRefName));
    case 'PullRequestByNumber':
      return { repository: { pullRequest: pulls[variables.pr_number - 1] } };
    case 'PullRequestCreate':
      pulls.push(pullRequest(pulls.length + 1, input.headRefName, input.baseRefName, { body: input.body }));
      return { createPullRequest: { pullRequest: pulls.at(-1) } };
    default:
      return {};
  }
}

function rest({ pathname, searchParams }, pulls, runs) {
  if (pathname === '/user') return { login: 'writer' };
  const merged = /\/pulls\/(\d+)\/merge$/.exec(pathname)?.[1];
  if (merged) return Object.assign(pulls[merged - 1], { state: 'MERGED' });
  if (pathname.endsWith('/workflows/deploy.yml'))
    return { id: 1, name: 'deploy', path: '.github/workflows/deploy.yml' };
  if (!pathname.endsWith('/workflows/1/runs')) return null;
  const branch = searchParams.get('branch');
  const listed = runs.filter(({ head_branch }) => !branch || head_branch === branch);
  return { total_count: listed.length, workflow_runs: listed.map((run) => ({ workflow_id: 1, ...run })) };
}

/** What `--follow-pr` asks for. Null for any other request. */
function serveReview(method, path, body, { pulls, jobs, tipOf }) {
  const [, commit, listed] = /commits\/(\w+)\/(check-runs|status)$/.exec(path) ?? [];
  if (commit) return { json: listed === 'status' ? { statuses: [] } : { check_runs: jobs[commit] ?? [] } };
  const [, job] = /actions\/jobs\/(\d+)\/logs$/.exec(path) ?? [];
  if (job)
    return {
      text: Object.values(jobs)
        .flat()
        .find(({ id }) => id === Number(job)).log,
    };
  const [, kind, number, part, thread] =
    /(pulls|issues)\/(\d+)(?:\/(comments|reviews))?(?:\/(\d+)\/replies)?$/.exec(path) ?? [];
  const pull = pulls[number - 1];
  if (!pull) return null;
  const list = kind === 'issues' ? pull.said : part === 'reviews' ? pull.verdicts : pull.onLines;
  if (method === 'PATCH') return { json: Object.assign(pull, { baseRefName: body.base }) };
  if (method === 'POST') {
    list.push({ id: 9000 + list.length, user: { login: 'writer' }, in_reply_to_id: thread && Number(thread), ...body });
    return { status: 201, json: list.at(-1) };
  }
  if (part) return { json: list };
  return {
    json: {
      state: pull.state === 'OPEN' ? 'open' : 'closed',
      merged: pull.state === 'MERGED',
      mergeable: !pull.hasConflict,
      comments: pull.said.length,
      review_comments: pull.onLines.length,
      head: { sha: tipOf(pull.headRefName, pull.headRepositoryOwner.login) },
      base: { ref: pull.baseRefName, sha: tipOf(pull.baseRefName) },
    },
  };
}

const PERMISSIONS = { writer: 'write', reader: 'read' };

export function issue(number, title, more = {}) {
  const created_at = '2020-01-01T00:00:00Z';
  const author = { user: { login: 'writer' }, author_association: 'MEMBER' };
  return {
    number,
    url: `https://api.github.localhost/repos/team/shop/issues/${number}`,
    title,
    body: '',
    state: 'open',
    label: 'ralph',
    created_at,
    said: [],
    events: [],
    ...author,
    ...more,
  };
}

function serveIssues(method, url, body, issues) {
  const [, login] = /collaborators\/(.+)\/permission$/.exec(url.pathname) ?? [];
  if (login) return PERMISSIONS[login] ? { json: { permission: PERMISSIONS[login] } } : NOT_FOUND;
  const [, blocked] = /issues\/(\d+)\/dependencies\/blocked_by$/.exec(url.pathname) ?? [];
  if (blocked) return { json: issues.find(({ number }) => number === Number(blocked)).blockers };
  const [, number, part] = /issues\/(\d+)\/(\w+)$/.exec(url.pathname) ?? [];
  const one = issues.find((each) => each.number === Number(number));
  if (number && !one) return NOT_FOUND;
  if (method === 'POST') return { status: 201, json: { id: one.said.push(body) } };
  const query = Object.fromEntries(url.searchParams);
  const labelled = issues.filter(({ state, label }) => state === query.state && label === query.labels);
  const all = number ? one[part === 'comments' ? 'said' : 'events'] : labelled;
  const [page, size] = [Number(query.page ?? 1), Number(query.per_page ?? 30)];
  url.searchParams.set('page', page + 1);
  const headers = page * size < all.length ? { link: `<${url}>; rel="next"` } : {};
  return { headers, json: all.slice((page - 1) * size, page * size) };
}
