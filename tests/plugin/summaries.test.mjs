import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, failure, failureOf, finish, hosting, said, text } from './host.mjs';
import { checkpointInstruction } from './plugin/contract.js';
import * as summaries from './plugin/summaries.js';

const POLICY = { retryableCodes: ['SERVER'], maxRetries: 2 };
const GOOD = [...text('A summary.'), finish()];
const BUSY = failure('SERVER', 'SERVICE_UNAVAILABLE: Busy.', { providerRetryAfterMs: 1 });

async function summarize(replies, options, summaryLimits) {
  const host = hosting(summaries, { replies, adapter: { state: { ...POLICY, summaryLimits } } });
  return { ...host, chunks: await host.answer(call({ purpose: 'compaction', ...options })) };
}

test('a step is left alone', async () => {
  assert.equal(await hosting(summaries).answer(call()), undefined);
});

test('a summary goes without the controls, at the effort of its conversation', async () => {
  const { sent: [request], chunks } = await summarize([GOOD], { maxTokens: 100, temperature: 0 });
  assert.deepEqual(chunks, GOOD);
  assert.deepEqual(['maxTokens' in request, 'temperature' in request, request.reasoningEffort], [false, false, 'high']);
});

test("only DSH's own instruction is replaced", async () => {
  const instruction = async (last) => (await summarize([GOOD], { messages: [last] })).sent[0].messages[0].content[0].text;
  const dshs = said('You are now acting as a compaction engine for this assistant.');
  assert.equal(await instruction(dshs), checkpointInstruction);
  assert.equal(await instruction(said('Answer in JSON.')), 'Answer in JSON.');
  assert.notEqual(await instruction({ ...dshs, source: { kind: 'user' } }), checkpointInstruction);
});

test('one that breaks off is sent again, and DSH sees only the last try', async () => {
  const { chunks, pauses, givenUp } = await summarize([[BUSY], [...text('Half'), BUSY], GOOD]);
  assert.deepEqual([chunks, pauses, givenUp], [GOOD, [1, 1, undefined], []]);
});

for (const [name, reply, sends, code] of [
  ['its retries are spent', BUSY, 3, 'SERVICE_UNAVAILABLE'],
  ['the fault is final', failure('USAGE_LIMIT_REACHED'), 1, 'USAGE_LIMIT_REACHED'],
  ['the stated delay is too long', failure('SERVER', 'RATE_LIMIT: Wait.', { providerRetryAfterMs: 60_001 }), 1, 'RATE_LIMIT'],
]) {
  test(`it is given up once, with our code, when ${name}`, async () => {
    const { sent, givenUp, chunks } = await summarize(Array(5).fill([reply]));
    assert.deepEqual([sent.length, givenUp, failureOf(chunks).code], [sends, [code], reply.reason.failure.code]);
  });
}

const toolCall = { type: 'block-end', index: 1, block: { type: 'tool-call', id: 'c', name: 'read', arguments: '{}' } };
for (const [name, reply] of Object.entries({
  blank: [...text(' \n'), finish()],
  unfinished: text('Half'),
  'a sentence and a tool call': [...text('Let me look.'), toolCall, finish('tool-calls')],
})) {
  test(`a reply that is ${name} is no summary`, async () => {
    assert.deepEqual((await summarize([reply, reply])).givenUp, ['SIWC_SUMMARY_INVALID']);
  });
}

test('the size limit counts bytes, and fails the summary whole', async () => {
  const reply = () => [[...text('四个汉字'), finish()]];
  assert.deepEqual((await summarize(reply(), {}, { maxSummaryBytes: 12 })).givenUp, []);
  const { chunks } = await summarize(reply(), {}, { maxSummaryBytes: 11 });
  assert.equal(chunks.length, 1);
  assert.match(failureOf(chunks).message, /^SIWC_SUMMARY_TOO_LARGE: The summary passed 11 bytes/);
});

test('a cancelled summary is no failure', async () => {
  const { chunks, givenUp } = await summarize([[BUSY]], { signal: AbortSignal.abort() });
  assert.deepEqual([chunks.at(-1).reason.kind, givenUp], ['aborted', []]);
});

test('a summary that DSH does not keep is reported, unless there was little to shrink', async () => {
  for (const [tokens, expected] of [[799, []], [800, ['SIWC_SUMMARY_REJECTED']]]) {
    const { log, givenUp } = await summarize([GOOD]);
    log('compaction/end', { error: `summary is not smaller than the shadowed content (900 tokens >= ${tokens})` });
    assert.deepEqual(givenUp, expected);
  }
});
