// As much of DSH's plugin context as a part needs, and model calls to give it.
import { contract } from './plugin/contract.js';

export const text = (words, index = 0) => [
  { type: 'block-start', index, blockType: 'text' },
  { type: 'text-delta', index, text: words },
  { type: 'block-end', index, block: { type: 'text', text: words } },
];
export const finish = (kind = 'stop') => ({ type: 'finish', reason: { kind } });
export const failure = (code, message = `${code}: It failed.`, more = {}) =>
  ({ type: 'finish', reason: { kind: 'error', failure: { code, message, ...more } } });

export const said = (words) => ({ role: 'user', content: [{ type: 'text', text: words }] });
export const call = (options) =>
  ({ provider: contract.route, model: 'vega', sessionId: 's', messages: [said('Hello.')], ...options });

/** Applies one part. `replies` are what the service answers, in order. */
export function hosting(part, { replies = [], services = {}, adapter = {} } = {}) {
  const listeners = {};
  const session = { id: 's', requestHeader: () => ({ config: { provider: contract.route, model: 'vega', reasoningEffort: 'high' } }) };
  const host = { session, sent: [], pauses: [], givenUp: [], banners: [] };
  const known = { sessions: new Map([['s', session]]), ...services };
  const ctx = {
    on: (name, listener) => { listeners[name] = listener; },
    get: (name) => known[name],
    bail: () => undefined,
    effect() {},
    llm: {
      async* stream(request) {
        host.sent.push(request);
        yield* replies.shift();
      },
    },
  };
  const bridge = { start() {}, started() {}, holdFor: (_, { hold }) => hold, retrying: (_, delayMs) => host.pauses.push(delayMs) };
  host.adapter = { bridge, state: {}, showBanner: (_, row) => host.banners.push(row), ...adapter };
  host.emit = (name, ...values) => listeners[name](...values);
  host.log = (type, data = {}) => host.emit('session/event', session, { type, data });
  part.apply(ctx, host.adapter, {
    safely: (work) => work(),
    intercept: (answer) => { host.offer = answer; },
    extend() {},
    summaryFailed: (_, code, final = true) => final && host.givenUp.push(code),
  });
  /** The chunks that the part answers with, or undefined if it lets the call pass. */
  host.answer = async (options) => {
    const stream = host.offer(options);
    return stream && Array.fromAsync(stream);
  };
  return host;
}

export const failureOf = (chunks) => chunks.at(-1).reason.failure;
