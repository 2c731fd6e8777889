import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CONTEXT_WINDOW_EXCEEDED_CODE } from '@deepseek-ai/dsh-llm';
import { said } from './host.mjs';
import { inPieces } from './plugin/pieces.js';

const marks = (value) => JSON.stringify(value).match(/<\d+>/g) ?? [];
const numbered = (count, length) => Array.from({ length: count }, (_, n) => ({ ...said(`<${n}>`.padEnd(length, '.')), id: `m${n}` }));

/** Repeats each mark that it reads. `paid` gets the messages of each piece that fits. */
const model = (window, paid = []) => async (messages) => {
  if (JSON.stringify(messages).length > window) throw Object.assign(new Error(), { code: CONTEXT_WINDOW_EXCEEDED_CODE });
  paid.push(messages);
  return { text: marks(messages).join('') };
};

for (const window of [6000, 21_000, 70_000]) {
  test(`every message reaches the checkpoint, in at most twice the pieces that a window of ${window} needs`, async () => {
    const [messages, paid] = [numbered(100, 1000), []];
    assert.deepEqual(marks(await inPieces(messages, model(window, paid), {})), marks(messages));
    assert.ok(paid.length <= 2 * Math.ceil(JSON.stringify(messages).length / window), `${paid.length} pieces`);
  });
}

test('a call stays with its results', async () => {
  const [messages, paid] = [numbered(30, 1000).map((each, n) => ({ ...each, role: n % 3 ? 'tool' : 'assistant' })), []];
  await inPieces(messages, model(8000, paid), {});
  assert.ok(paid.every((piece) => piece.find(({ id }) => id).role === 'assistant'));
});

test('one message that is larger than the window is read in parts', async () => {
  const messages = [said(Array.from({ length: 8 }, (_, n) => `<${n}>`.padStart(2000, '😀').padEnd(4000, '.')).join(''))];
  assert.deepEqual(marks(await inPieces(messages, model(12_000), {})), marks(messages));
});

test('after a failure no piece is paid for again', async () => {
  const [messages, paid, progress] = [numbered(40, 1000), [], {}];
  const failing = (piece) => (paid.length === 2 ? Promise.reject(new Error('It broke.')) : model(12_000, paid)(piece));
  await assert.rejects(inPieces(messages, failing, progress), /It broke/);
  assert.deepEqual(marks(await inPieces(messages, model(12_000, paid), progress)), marks(messages));
  assert.deepEqual(paid.flat().flatMap(({ id }) => id ?? []), messages.map(({ id }) => id));
});

test('it gives up if nothing fits', async () => {
  await assert.rejects(inPieces(numbered(4, 9000), model(10), {}), { code: CONTEXT_WINDOW_EXCEEDED_CODE });
});
