import assert from 'node:assert/strict';
import { test } from 'node:test';
import { markAgentLoopRequest } from '@deepseek-ai/dsh-llm';
import { call, failure, failureOf, finish, hosting, text } from './host.mjs';
import { contract } from './plugin/contract.js';
import * as sideCalls from './plugin/side-calls.js';

const title = (options) => call({ purpose: 'session-title', ...options });

test('a side call goes without its controls, and is cut at its cap between characters', async () => {
  const host = hosting(sideCalls, { replies: [[...text('一二三四'), finish()]] });
  const chunks = await host.answer(title({ maxTokens: 2, temperature: 0 }));
  assert.deepEqual(host.sent, [title({ signal: host.sent[0].signal })]);
  assert.deepEqual(chunks.slice(1), [{ type: 'text-delta', index: 0, text: '一二' }, finish('max-tokens')]);
});

test('reasoning does not count towards the cap, and a finished block does not count twice', async () => {
  const reply = [{ type: 'reasoning-delta', index: 0, text: 'x'.repeat(99) }, ...text('12345678', 1), finish()];
  assert.deepEqual(await hosting(sideCalls, { replies: [reply] }).answer(title({ maxTokens: 2 })), reply);
});

test('a summary, its pieces and a step with no control pass untouched', async () => {
  for (const options of [call({ purpose: 'compaction', maxTokens: 9 }), call({ purpose: 'compaction-piece' }), markAgentLoopRequest(call({ stop: [] }))]) {
    assert.equal(await hosting(sideCalls).answer(options), undefined);
  }
});

const state = { maxRetries: 2, retryableCodes: ['SERVER'], outageWaitMs: 1e6 };
const overloaded = (more) => failure('SERVER', 'Overloaded.', { hold: { title: 'Waiting' }, providerRetryAfterMs: 1, ...more });
const retrying = (replies, changes) => hosting(sideCalls, { replies, adapter: { state: { ...state, ...changes } } });

test('a side call is sent again, shows no banner, and does not pass for a step', async () => {
  const host = retrying([[overloaded()], [overloaded()], [...text('Fine'), finish()]]);
  const told = [];
  host.adapter.bridge.retrying = ({ purpose }, delayMs) => told.push([purpose, delayMs]);
  assert.deepEqual(await host.answer(call()), [...text('Fine'), finish()]);
  assert.deepEqual([told, host.banners], [[['other', 1], ['other', 1], ['other', undefined]], []]);
  assert.equal(host.offer({ ...host.sent[0] }), undefined);
});

for (const [name, reply, changes, sends] of [
  ['only as often as the policy says', [overloaded()], {}, 3],
  ['never with maxRetries 0', [overloaded()], { maxRetries: 0 }, 1],
  ['never at the usage limit', [failure('USAGE_LIMIT_REACHED')], {}, 1],
  ['never after its first chunk', [...text('So far'), overloaded()], {}, 1],
  ['never after too long a pause', [overloaded({ providerRetryAfterMs: contract.pauses.longestMs + 1 })], {}, 1],
]) {
  test(`a side call is sent again ${name}`, async () => {
    const host = retrying(Array(9).fill(reply), changes);
    assert.deepEqual([await host.answer(title()), host.sent.length], [reply, sends]);
  });
}

test("a side call's deadline ends its pause", async () => {
  const host = retrying([[overloaded({ providerRetryAfterMs: contract.pauses.longestMs })]]);
  const deadline = new AbortController();
  host.adapter.bridge.retrying = () => deadline.abort();
  const chunks = await host.answer(title({ signal: deadline.signal }));
  assert.deepEqual([chunks.map(({ reason }) => reason.kind), host.sent.length], [['aborted'], 1]);
});

for (const [control, agent, code, place] of [
  ['temperature', { options: {} }, 'UNSUPPORTED_TEMPERATURE', /that plugin's row/],
  ['maxTokens', { options: { maxTokens: 1 }, session: { header: {} } }, 'UNSUPPORTED_MAX_TOKENS', /DSH's SDK/],
  ['stop', { options: { stop: 1 }, session: { header: { origin: 'subagent' } } }, 'UNSUPPORTED_STOP', /agentOptions\.stop/],
]) {
  test(`a step with ${control} is refused, and told where that is set`, async () => {
    const host = hosting(sideCalls, { services: { agents: new Map([['s', agent]]) } });
    const refused = failureOf(await host.answer(markAgentLoopRequest(call({ [control]: 1 }))));
    assert.deepEqual([refused.code, host.sent], [code, []]);
    assert.match(refused.message, place);
  });
}
