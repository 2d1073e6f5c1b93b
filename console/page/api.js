import {notify} from './dom.js';

export class Problem extends Error {
  constructor(problem) {
    super(problem.detail);
    Object.assign(this, problem);
  }
}

/** Calls the API. A query's value may be a list, and is left out if it is empty. */
export async function request(path, {query = {}, headers, ...options} = {}) {
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => [value].flat().filter(Boolean).map(one => [name, one])));
  const reply = await fetch(`api/v1/${path}?${search}`, {...options, headers: {...headers, Authorization: `Bearer ${localStorage.token ?? ''}`}});
  if (!reply.ok) throw new Problem(await reply.json());
  return reply;
}

export const get = async (path, query, signal) => (await request(path, {query, signal})).json();
export const send = async (method, path, options) => (await request(path, {method, ...options})).json();

const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

/** Calls step until it returns true or the view is left. It shows a failure, and tries again. */
export async function poll(signal, step, every = 1500) {
  for (let failed = false; !signal.aborted; await pause(every)) {
    try {
      const done = !document.hidden && await step();
      if (failed) notify(null);
      failed = false;
      if (done) return;
    } catch (error) {
      if (!signal.aborted) notify(error);
      failed = true;
    }
  }
}

/** Reads server-sent events. EventSource cannot send the token. */
export async function* events(path, signal) {
  const reader = (await request(path, {signal})).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const {value, done} = await reader.read();
    if (done) return;
    const parts = (rest + value).split('\n\n');
    rest = parts.pop();
    if (parts.length) yield JSON.parse(parts.at(-1).slice('data: '.length));
  }
}
