import assert from 'node:assert/strict';
import { test } from 'node:test';
import { split, weigh } from './plugin/sizes.js';

const PDF = { type: 'file', attachment: { name: 'a.pdf' } };
const said = (visible, ...content) => ({ visible, event: { type: 'user/message' }, message: { role: 'user', content } });
const replied = (visible, inputTokens, outputTokens) => ({
  visible, event: { type: 'assistant/message', data: { usage: { inputTokens, outputTokens } } }, message: { role: 'assistant', content: [] },
});

function weighed(...entries) {
  entries.forEach((entry, seq) => { entry.seq ??= seq; });
  return { total: weigh(entries, 100), tokens: entries.map(({ tokens }) => Math.round(tokens)), entries };
}

test('hidden reasoning belongs to its reply', () => {
  const { total, tokens } = weighed(said(10), replied(5, 110, 1500), said(20), replied(5, 1630, 700), said(30));
  assert.deepEqual([total, tokens], [2360, [10, 1500, 20, 700, 30]]);
});

test('what DSH cannot see belongs to the PDF, in the first message too', () => {
  assert.deepEqual(weighed(said(10), replied(5, 110, 5), said(20), said(10, PDF), replied(5, 9145, 5)).tokens, [10, 5, 20, 9010, 5]);
  assert.deepEqual(weighed(said(10, PDF), said(20), replied(5, 9130, 5)).tokens, [9010, 20, 5]);
});

test('a count from before a compaction is not shared out', () => {
  assert.equal(weighed({ ...said(300), seq: 9 }, said(20), replied(5, 150_000, 5)).total, 425);
});

test('a part keeps the tail, and ends only where a cut is allowed', () => {
  const { entries } = weighed(said(1000), said(2000), said(3000), said(400));
  assert.deepEqual(split(entries, 500, () => true), { part: entries.slice(0, 2), kept: 3400, gain: 3000 });
  assert.equal(split(entries, 0, ({ seq }) => seq === 1).gain, 1000);
  assert.equal(split(entries, 9000, () => true).gain, 0);
});
