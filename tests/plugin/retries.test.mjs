import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hosting } from './host.mjs';
import { contract } from './plugin/contract.js';
import * as retries from './plugin/retries.js';

test("the bridge's count and codes become DSH's policy, which honours a delay of a minute", () => {
  const policy = hosting(retries).adapter.retryPolicyFor({ maxRetries: 3, retryableCodes: ['SERVER'] });
  assert.deepEqual([policy.maxRetries, [...policy.retryableCodes], policy.maxDelayMs], [3, ['SERVER'], 60_000]);
});

test('the bridge hears of each pause on the plan, and of its end', () => {
  const { log, pauses } = hosting(retries);
  log('llm/retry', { provider: 'other', delayMs: 1 });
  log('turn/end');
  log('llm/retry', { provider: contract.route, delayMs: 500 });
  log('turn/end');
  log('turn/end');
  assert.deepEqual(pauses, [500, undefined]);
});
