import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, finish, said } from './host.mjs';
import { RESEND } from './plugin/bridge.js';
import { lineSplitter } from './plugin/lines.js';
import { streamReply } from './plugin/request.js';

/** It keeps whatever it is sent, and gives the keys and the payload of each call. */
function bridgeThat({ forgets = false } = {}) {
  const bridge = { cached: new Set(), calls: [] };
  bridge.call = async function* ({ keys }, _signal, payload) {
    bridge.calls.push({ keys, payload });
    if (keys && forgets) throw RESEND;
    for (const key of keys?.new ?? []) bridge.cached.add(key);
    yield finish();
  };
  bridge.send = (...messages) => Array.fromAsync(streamReply(bridge, undefined, call({ messages })));
  return bridge;
}

test('a step brings only what the bridge lacks', async () => {
  const bridge = bridgeThat();
  await bridge.send(said('One.'));
  await bridge.send(said('One.'), said('Two.'));
  const { keys, payload } = bridge.calls[1];
  assert.deepEqual(keys.new, keys.messages.slice(1));
  assert.deepEqual([payload.includes('One.'), payload.includes('Two.')], [false, true]);
});

test('a message that is changed in place is sent again, also under a frozen surface', async () => {
  const [bridge, message] = [bridgeThat(), Object.freeze(said('Before.'))];
  await bridge.send(message);
  message.content[0].text = 'After.';
  await bridge.send(message);
  assert.match(bridge.calls[1].payload, /After\./);
});

test('a miss is followed by one full request', async () => {
  const bridge = bridgeThat({ forgets: true });
  assert.deepEqual(await bridge.send(said('One.')), [finish()]);
  assert.deepEqual(bridge.calls.map(({ keys }) => Boolean(keys)), [true, false]);
  assert.deepEqual(JSON.parse(bridge.calls[1].payload).messages, [said('One.')]);
});

test('lines are whole wherever the bytes are cut, and bounded', () => {
  const bytes = Buffer.from('一\u2028\n二\n');
  for (let cut = 0; cut <= bytes.length; cut++) {
    const lines = [];
    const feed = lineSplitter(7, (line) => lines.push(line));
    feed(bytes.subarray(0, cut));
    feed(bytes.subarray(cut));
    assert.deepEqual(lines, ['一\u2028\n', '二\n']);
  }
  assert.throws(() => lineSplitter(6, () => {})(bytes), RangeError);
});
