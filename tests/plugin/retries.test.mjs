import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hosting } from './host.mjs';
import { contract } from './plugin/contract.js';
import * as retries from './plugin/retries.js';
import { Waiter } from './plugin/waiting.js';

const STATE = { maxRetries: 5, retryableCodes: ['SERVER'], outageWaitMs: 1_800_000 };
const BUSY = { code: 'SERVER', hold: { title: 'Waiting' } };

test("the bridge's count and codes become DSH's policy, which honours a delay of a minute", () => {
  const policy = hosting(retries).adapter.retryPolicyFor({ maxRetries: 3, retryableCodes: ['SERVER'] });
  assert.deepEqual([policy.maxRetries, [...policy.retryableCodes], policy.maxDelayMs], [3, ['SERVER'], 60_000]);
});

test('the bridge hears of each pause on the plan, and of its end', async () => {
  const { emit, log, pauses, session } = hosting(retries, { adapter: { state: STATE } });
  const fail = (provider) => emit('agent/request-error', { agent: { session }, provider, failure: BUSY }, () => ({ kind: 'retry' }));
  await fail('other');
  log('llm/retry', { delayMs: 1 });
  log('step/end');
  await fail(contract.route);
  log('llm/retry', { delayMs: 500 });
  log('step/end');
  log('step/end');
  assert.deepEqual(pauses, [500, undefined]);
});

/** The pauses until it gives up, on a clock that only they move. */
function pausesFor(t, failure, state) {
  t.mock.timers.enable({ apis: ['Date'] });
  const waiter = new Waiter(hosting(retries, { adapter: { state: { ...STATE, ...state } } }).adapter, {});
  const pauses = [];
  for (let pause; pauses.length < 1000 && (pause = waiter.pauseAfter(failure)) !== undefined; t.mock.timers.tick(pause)) pauses.push(pause);
  return pauses;
}

test('overload is waited for with growing pauses of up to a minute, for the whole wait and no longer', (t) => {
  const pauses = pausesFor(t, BUSY);
  assert.deepEqual(pauses.slice(0, 9), [500, 1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000]);
  assert.equal(pauses.reduce((a, b) => a + b), STATE.outageWaitMs);
});

test('a network that is down is tried more often', (t) => {
  assert.equal(Math.max(...pausesFor(t, { ...BUSY, hold: { offline: true } })), 10_000);
});

for (const [name, failure, state, count] of [
  ['a timeout only gets the retries', { code: 'SERVER' }, {}, 5],
  ['so does overload when waiting is off', BUSY, { outageWaitMs: undefined }, 5],
  ['with no retries nothing is held', BUSY, { maxRetries: 0 }, 0],
  ['a stated delay is kept to', { ...BUSY, providerRetryAfterMs: 800_000 }, {}, 2],
  ['a stated delay past the whole wait is not begun', { ...BUSY, providerRetryAfterMs: 1_800_001 }, {}, 0],
  ['a final fault is never sent again', { ...BUSY, code: 'USAGE_LIMIT_REACHED' }, {}, 0],
]) {
  test(name, (t) => assert.equal(pausesFor(t, failure, state).length, count));
}
