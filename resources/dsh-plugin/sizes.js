// How many tokens each part of a history takes, by the service's own counts. DSH sees only the visible text.
import { holdsPdf, isCheckpoint } from './messages.js';

/** Less than this is not worth a summary, which takes about as much itself. */
export const MIN_GAIN_TOKENS = 2000;

export const sum = (entries, field = 'tokens') => entries.reduce((total, entry) => total + entry[field], 0);
export const inputOf = ({ inputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 }) => inputTokens + cacheReadTokens + cacheWriteTokens;

/** Adds `tokens` to each entry, which has `visible`: DSH's estimate. `fixed` is for the tools. Gives the total. */
export function weigh(entries, fixed) {
  const unmeasured = [];
  let since = [];
  let counted;
  for (const entry of entries) {
    const { usage } = entry.event.type === 'assistant/message' ? entry.event.data : {};
    // A reply's output includes its hidden reasoning, which each later request replays.
    entry.tokens = Math.max(entry.visible, usage?.outputTokens ?? 0);
    if (!usage) {
      since.push(entry);
      continue;
    }
    // Across a compaction the count falls, and says nothing about what was added.
    const surplus = inputOf(usage) - counted - sum(since);
    if (surplus >= 0) share(surplus, since);
    else unmeasured.push(...since);
    counted = inputOf(usage) + usage.outputTokens;
    since = [];
  }
  const answered = entries.slice(0, entries.length - since.length);
  // An entry that is newer than the last count has replaced others, so that count is out of date.
  if (answered.length > 0 && answered.every(({ seq }) => seq <= answered.at(-1).seq)) {
    const rest = counted - fixed - sum(answered);
    share(rest, rest > 0 && unmeasured.some(({ message }) => holdsPdf(message)) ? unmeasured : answered);
  }
  return fixed + sum(entries);
}

/** What DSH cannot see is in a PDF if there is one. Otherwise its estimate is off everywhere alike. */
function share(tokens, entries) {
  const holders = tokens > 0 ? entries.filter(({ message }) => holdsPdf(message)) : [];
  const sharing = holders.length > 0 ? holders : entries;
  const whole = sum(sharing) || 1;
  for (const entry of sharing) entry.tokens += Math.max(-1, tokens / whole) * entry.tokens;
}

/**
 * The oldest entries, leaving at least `keep` tokens and the last entry: `{part, gain, kept}`.
 * The gain leaves out an earlier checkpoint, so that none is summarized for its own sake.
 */
export function split(entries, keep, mayCutBefore) {
  const first = entries[0]?.event.type === 'system/message' ? 1 : 0;
  let cut = entries.length;
  let kept = 0;
  while (cut > first && (cut === entries.length || kept < keep || !mayCutBefore(entries[cut]))) kept += entries[--cut].tokens;
  const part = entries.slice(first, cut);
  return { part, kept, gain: sum(part.filter(({ message }) => !isCheckpoint(message))) };
}
