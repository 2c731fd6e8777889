// Sends a model call, without the messages and tools that the bridge already has.
import { createHash } from 'node:crypto';
import { RESEND } from './bridge.js';

/** The keys of values that cannot change. An entry goes when DSH lets go of its value. */
const knownKeys = new WeakMap();

export async function* streamReply(bridge, images, options, observe) {
  const { signal, tools } = options;
  const messages = images?.withoutOffloaded(options.messages) ?? options.messages;
  const withData = (message) => images?.withData(message, options) ?? message;
  // toolHistory only repeats the tools, and is about half of a small request.
  const encode = (fields) => JSON.stringify({ ...options, signal: undefined, toolHistory: undefined, ...fields });

  const { cached } = bridge;
  const unseen = new Map();
  const name = (value) => keyOf(value, cached, unseen);
  const keys = { messages: messages.map(name), tools: tools && name(tools), new: [...unseen.keys()] };
  // From the text that was named, in case the message changes while its images are read.
  const values = await Promise.all([...unseen].map(async ([key, json]) =>
    (key !== keys.tools && json.includes('"image"') ? JSON.stringify(await withData(JSON.parse(json))) : json)));
  try {
    const payload = [encode({ messages: [], tools: undefined }), ...values].join('\t');
    return yield* bridge.call({ type: 'stream', keys }, signal, payload, observe);
  } catch (error) {
    if (error !== RESEND) throw error;
  }
  yield* bridge.call({ type: 'stream' }, signal, encode({ messages: await Promise.all(messages.map(withData)) }), observe);
}

/** Names a value by its content. If the bridge lacks it, its JSON is put in `unseen`. */
function keyOf(value, cached, unseen) {
  let key = knownKeys.get(value);
  if (cached.has(key)) return key;
  const json = JSON.stringify(value);
  if (!key) {
    key = createHash('sha256').update(json).digest().toString('base64url', 0, 18);
    if (isImmutable(value)) knownKeys.set(value, key);
  }
  if (!cached.has(key)) unseen.set(key, json);
  return key;
}

// DSH freezes its history, but another plugin may pass messages that it changes later.
function isImmutable(value) {
  if (Object(value) !== value) return true;
  return Object.isFrozen(value) && !('toJSON' in value)
    && Object.values(Object.getOwnPropertyDescriptors(value)).every((field) => !field.get && isImmutable(field.value));
}
