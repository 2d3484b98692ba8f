import { getProxyForUrl } from 'proxy-from-env';
import { fetch, ProxyAgent, type RequestInit, type Response } from 'undici';

const THIS_MACHINE = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** A request that may go to another machine. Node's own `fetch` ignores HTTP_PROXY, HTTPS_PROXY and NO_PROXY. */
export function fetchOutside(url: string, init: RequestInit): Promise<Response> {
  const proxy = THIS_MACHINE.test(new URL(url).hostname) ? '' : getProxyForUrl(url);
  return fetch(url, { ...init, dispatcher: proxy.startsWith('http') ? new ProxyAgent(proxy) : undefined });
}
