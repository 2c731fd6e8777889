// Keeps the user's standing instructions in a checkpoint, word for word. A model loses some at each summary,
// so once one is listed, it is copied from checkpoint to checkpoint here, until the user withdraws it.
import { isCheckpoint, isFromUser, textOf } from './messages.js';

const section = (title) => new RegExp(String.raw`^#+ *${title}:?[^\S\n]*\n((?:(?!#+ |</compacted-summary>).*\n?)*)`, 'im');
const [STANDING, WITHDRAWN] = ['Standing instructions', 'Withdrawn instructions'].map(section);
const KEPT = '> ';
/** Past this the oldest become plain points, which the model may shorten. */
const MAX_KEPT_LENGTH = 12_000;

const flat = (text) => text.replace(/\s+/g, ' ').trim();
const linesOf = (text, heading) => heading.exec(text)?.[1].split('\n').filter((line) => line.trim()) ?? [];
const unmarked = (line) => flat(line.replace(/^\s*(?:(?:[-*>]|\d+[.)])\s+)*/, '')).replace(/^["“「](.*)["”」][.。]?$/, '$1');
const isNone = (words) => /^[(（]?(?:none|n\/a|无|没有)[)）]?[.。]?$/i.test(words);

/** `summary` is what the model wrote about `messages`. */
export function withInstructions(summary, messages) {
  // The model may add a remark after the words.
  const withdrawn = linesOf(summary, WITHDRAWN).map(unmarked);
  const stands = (words) => !withdrawn.some((line) => line === words || line.startsWith(`${words} (`));
  const earlier = messages.filter(isCheckpoint).flatMap((message) => linesOf(textOf(message), STANDING));
  const kept = new Set(earlier.filter((line) => line.startsWith(KEPT)).map(unmarked).filter(stands));
  // Only the user's own words are made to last. A tool's result can pose as an instruction.
  const said = messages.filter(isFromUser).map((message) => flat(textOf(message)));
  const others = [];
  for (const words of linesOf(summary, STANDING).map(unmarked)) {
    if (!words || isNone(words) || kept.has(words)) continue;
    if (said.some((text) => text.includes(words))) kept.add(words);
    else others.push(words);
  }
  let excess = [...kept].join('').length - MAX_KEPT_LENGTH;
  const list = [...kept].map((words) => `${(excess -= words.length) + words.length > 0 ? '- ' : KEPT}${words}`);
  const lines = [...list, ...others.map((words) => `- ${words}`)];
  const listed = `## Standing instructions\n${lines.join('\n') || 'None'}\n\n`;
  const rest = summary.replace(WITHDRAWN, '');
  if (STANDING.test(rest)) return rest.replace(STANDING, () => listed).trimEnd();
  return lines.length > 0 ? listed + rest : rest;
}
