// Limits on a reply that the service cannot keep, so they are kept here. Leaving a stream closes its connection.

// There is no tokenizer here. This is close for English and code, and lenient for Chinese.
const BYTES_PER_TOKEN = 4;

// Even a terse checkpoint is about this long, so failing to shrink less is no fault.
const MIN_SHRINKABLE_TOKENS = 800;

export const estimatedTokens = (text) => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

/** Whether DSH's reason for refusing a summary is only that the history was short. */
export function tooShortToShrink(reason) {
  return Number(/^summary is not smaller .* >= (\d+)\)$/.exec(reason)?.[1]) < MIN_SHRINKABLE_TOKENS;
}

/** Gives a function that says how many UTF-8 bytes each chunk adds to the reply. */
export function byteCounter() {
  const sizes = new Map();
  return ({ index, block, text, argumentsDelta }) => {
    const before = sizes.get(index) ?? 0;
    // A finished block repeats its deltas, and may also arrive without any.
    const after = block
      ? Math.max(before, Buffer.byteLength(block.text ?? block.arguments ?? ''))
      : before + Buffer.byteLength(text ?? argumentsDelta ?? '');
    sizes.set(index, after);
    return after - before;
  };
}

/** Ends the reply as `max-tokens` at the cap. Reasoning is not counted: it alone can pass a title's cap. */
export async function* capped(chunks, maxTokens = Infinity) {
  const added = byteCounter();
  let room = maxTokens * BYTES_PER_TOKEN;
  for await (const chunk of chunks) {
    const size = chunk.type === 'reasoning-delta' || chunk.block?.type === 'reasoning' ? 0 : added(chunk);
    if (size > room) {
      if (chunk.type === 'text-delta') yield { ...chunk, text: firstBytes(chunk.text, room) };
      yield { type: 'finish', reason: { kind: 'max-tokens' } };
      return;
    }
    room -= size;
    yield chunk;
  }
}

const firstBytes = (text, bytes) => text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
