// Summarizes a history that is larger than the model's context, in pieces. A refused piece uses none of the plan.
import { CONTEXT_WINDOW_EXCEEDED_CODE } from '@deepseek-ai/dsh-llm';
import { holdsPdf, textBlocks, textOf } from './messages.js';

/** If less than this overflows, the prompt and the tools leave no room. */
const MIN_SPLIT_LENGTH = 4000;
/** A PDF's size is not known. It counts as this many characters, so that a cut falls beside it. */
const PDF_LENGTH = 200_000;

export const overflows = (error) => error.code === CONTEXT_WINDOW_EXCEEDED_CODE;

const said = (text) => ({ role: 'user', content: textBlocks(text) });
const earlier = (checkpoint) => ({
  ...said(`This checkpoint covers the conversation before the messages below.\n<compacted-summary>\n${checkpoint}\n</compacted-summary>`),
  source: { kind: 'siwc-desktop', compactionId: 'so-far' },
});

/**
 * Each piece is summarized together with the checkpoint of those before it, so the last one covers them all.
 *
 * `ask(messages, {isLast, isSmallest})` gives `{text}` or throws. `progress` is kept by the caller after a failure,
 * and spares the pieces that are paid for: `{through, text}`, where the first is a message's ID.
 */
export async function inPieces(messages, ask, progress) {
  const done = messages.findIndex(({ id }) => id !== undefined && id === progress.through) + 1;
  let checkpoint = done > 0 && done < messages.length ? progress.text : undefined;
  let rest = units(checkpoint ? messages.slice(done) : messages);
  // The whole has overflowed already.
  let room = size(rest) / 2;
  for (;;) {
    let count = 1;
    for (let used = rest[0].size; count < rest.length && (used += rest[count].size) <= room;) count++;
    const piece = rest.slice(0, count).flatMap((unit) => unit.messages);
    try {
      const isLast = count === rest.length;
      const summary = await ask([...checkpoint ? [earlier(checkpoint)] : [], ...piece], { isLast, isSmallest: count === 1 });
      if (isLast) return summary;
      [checkpoint, rest] = [summary.text, rest.slice(count)];
      if (piece.at(-1).id) Object.assign(progress, { through: piece.at(-1).id, text: checkpoint });
      room = size(rest);
    } catch (error) {
      if (!overflows(error)) throw error;
      room = size(rest.slice(0, count)) / 2;
      if (count === 1) rest = [...units(halves(piece, error)), ...rest.slice(1)];
    }
  }
}

const size = (list) => list.reduce((total, unit) => total + unit.size, 0);

/** A call stays with its results. */
function units(messages) {
  const found = [];
  for (const message of messages) {
    if (message.role !== 'tool' || found.length === 0) found.push({ messages: [], size: 0 });
    found.at(-1).messages.push(message);
    found.at(-1).size += JSON.stringify(message.content).length + (holdsPdf(message) ? PDF_LENGTH : 0);
  }
  return found;
}

/** Messages that are too large by themselves, as two plain texts. */
function halves(messages, overflow) {
  const wholeOf = (message) => [textOf(message), ...message.content.flatMap((block) => block.arguments ?? [])].join('\n');
  const text = messages.map((message) => `[${message.role}]\n${wholeOf(message)}`).join('\n');
  if (text.length < MIN_SPLIT_LENGTH) throw overflow;
  const middle = text.length >> 1;
  const quoted = (half) => said(`[A part of the conversation, quoted as text]\n${half.toWellFormed()}`);
  return [quoted(text.slice(0, middle)), quoted(text.slice(middle))];
}
