import assert from 'node:assert/strict';
import { test } from 'node:test';
import { markAgentLoopRequest } from '@deepseek-ai/dsh-llm';
import { call, failureOf, finish, hosting, text } from './host.mjs';
import * as sideCalls from './plugin/side-calls.js';

const title = (options) => call({ purpose: 'session-title', ...options });

test('a side call goes without its controls, and is cut at its cap between characters', async () => {
  const host = hosting(sideCalls, { replies: [[...text('一二三四'), finish()]] });
  const chunks = await host.answer(title({ maxTokens: 2, temperature: 0 }));
  assert.deepEqual(host.sent, [title()]);
  assert.deepEqual(chunks.slice(1), [{ type: 'text-delta', index: 0, text: '一二' }, finish('max-tokens')]);
});

test('reasoning does not count towards the cap, and a finished block does not count twice', async () => {
  const reply = [{ type: 'reasoning-delta', index: 0, text: 'x'.repeat(99) }, ...text('12345678', 1), finish()];
  assert.deepEqual(await hosting(sideCalls, { replies: [reply] }).answer(title({ maxTokens: 2 })), reply);
});

test('a summary, and a call or step with no control, pass untouched', async () => {
  for (const options of [call({ purpose: 'compaction', maxTokens: 9 }), title(), markAgentLoopRequest(call({ stop: [] }))]) {
    assert.equal(await hosting(sideCalls).answer(options), undefined);
  }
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
