import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CONTEXT_WINDOW_EXCEEDED_CODE, markAgentLoopRequest } from '@deepseek-ai/dsh-llm';
import { call, failureOf, hosting } from './host.mjs';
import * as guard from './plugin/guard.js';

const step = (options) => markAgentLoopRequest(call(options));

async function compact(host, error) {
  await host.answer(call({ purpose: 'compaction' }));
  host.log('compaction/end', { error });
  return host;
}

test('a step after a failed compaction is stopped, with the cause', async () => {
  const host = await compact(hosting(guard), 'It broke.');
  assert.match(failureOf(await host.answer(step())).message, /^SIWC_COMPACTION_REQUIRED: .* The cause: It broke\.$/);
});

for (const [name, between, options] of [
  ['a later summary was kept', (host) => compact(host)],
  ['one was kept earlier in the step', async (host) => compact(await compact(host), 'It broke.')],
  ['a new turn has begun', (host) => host.log('turn/start')],
  ['another model was chosen', () => {}, { model: 'orion' }],
]) {
  test(`it goes on if ${name}`, async () => {
    const host = await compact(hosting(guard), 'It broke.');
    await between(host);
    assert.equal(await host.answer(step(options)), undefined);
  });
}

test('neither a side call nor a history that is too short to shrink is stopped', async () => {
  assert.equal(await (await compact(hosting(guard), 'It broke.')).answer(call({ purpose: 'session-title' })), undefined);
  const short = await compact(hosting(guard), 'summary is not smaller than the shadowed content (90 tokens >= 40)');
  assert.equal(await short.answer(step()), undefined);
});

test('after an overflow it speaks only once DSH gives up', async () => {
  const host = hosting(guard);
  await host.answer(step());
  await compact(host, 'It broke.');
  const event = { agent: { session: host.session }, failure: { code: CONTEXT_WINDOW_EXCEEDED_CODE } };
  assert.deepEqual(await host.emit('agent/request-error', event, () => ({ kind: 'retry' })), { kind: 'retry' });
  await assert.rejects(host.emit('agent/request-error', event, () => undefined), /SIWC_COMPACTION_REQUIRED/);
});

test('a failed summary that only our budget asked for stops nothing', async () => {
  const host = await compact(hosting(guard, { adapter: { trigger: { isCompacting: () => true } } }), 'It broke.');
  assert.equal(await host.answer(step()), undefined);
});
