// Keeps the user's standing instructions in a checkpoint, word for word. A model loses some at each summary,
// so once one is listed, it is copied from checkpoint to checkpoint here, until the user withdraws it.
import { isCheckpoint, isFromUser, textOf } from './messages.js';

const STANDING = /^#+ *Standing instructions:?[^\S\n]*\n((?:(?!#+ |<\/compacted-summary>).*\n?)*)/im;
const WITHDRAWN = /^#+ *Withdrawn instructions:?[^\S\n]*\n((?:(?!#+ |<\/compacted-summary>).*\n?)*)/im;
const KEPT = '> ';
/** Past this the oldest become plain points, which the model may shorten. */
const MAX_KEPT_LENGTH = 12_000;

const flat = (text) => text.replace(/\s+/g, ' ').trim();
const linesOf = (text, section) => section.exec(text)?.[1].split('\n').filter((line) => line.trim()) ?? [];
const wordsOf = (line) => flat(line.replace(/^\s*(?:[-*>]\s+)*/, '')).replace(/^["“「](.*)["”」]$/, '$1');
const isNone = (words) => /^\(?none\)?\.?$/i.test(words);

/** `summary` is what the model wrote about `messages`. */
export function withInstructions(summary, messages) {
  const withdrawn = new Set(linesOf(summary, WITHDRAWN).map(wordsOf));
  const earlier = messages.filter(isCheckpoint).flatMap((message) => linesOf(textOf(message), STANDING));
  const kept = new Set(earlier.filter((line) => line.startsWith(KEPT)).map(wordsOf).filter((words) => !withdrawn.has(words)));
  // Only the user's own words are made to last. A tool's result can pose as an instruction.
  const said = messages.filter(isFromUser).map((message) => flat(textOf(message)));
  const others = [];
  for (const words of linesOf(summary, STANDING).map(wordsOf)) {
    if (!words || isNone(words) || kept.has(words)) continue;
    if (said.some((text) => text.includes(words))) kept.add(words);
    else others.push(words);
  }
  let excess = [...kept].join('').length - MAX_KEPT_LENGTH;
  const list = [...kept].map((words) => `${(excess -= words.length) + words.length > 0 ? '- ' : KEPT}${words}`);
  const lines = [...list, ...others.map((words) => `- ${words}`)];
  const section = `## Standing instructions\n${lines.join('\n') || 'None'}\n\n`;
  const rest = summary.replace(WITHDRAWN, '');
  if (STANDING.test(rest)) return rest.replace(STANDING, () => section).trimEnd();
  return lines.length > 0 ? section + rest : rest;
}
