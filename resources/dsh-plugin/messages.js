// Reads a session's messages, and writes ours. DSH's log keeps whatever is replaced here.
const SOURCE = 'siwc-desktop';
const MAX_SUMMARY_LENGTH = 120;

export const textBlocks = (text) => [{ type: 'text', text }];
export const textOf = ({ content }) => content.flatMap((block) => block.text ?? []).join('\n');

/** The fields of a message that both the user and the model read. DSH's page shows its first line folded. */
export function notice(text, source) {
  const [line] = text.split('\n');
  const summary = line.length > MAX_SUMMARY_LENGTH ? `${line.slice(0, MAX_SUMMARY_LENGTH - 1).toWellFormed()}…` : line;
  return { content: textBlocks(text), source: { kind: SOURCE, form: 'notice', summary, ...source } };
}

const isNotice = ({ source }) => source?.kind === SOURCE;
export const isCheckpoint = ({ source }) => source?.compactionId !== undefined;
export const isFromUser = ({ role, source }) => role === 'user' && source?.kind === 'user';
export const holdsPdf = ({ content }) => content.some(({ type, attachment }) => type === 'file' && /\.pdf$/i.test(attachment?.name));

/** The history as the model gets it: `{seq, event, message}` for each entry. */
export function entriesOf(session) {
  return session.surface.nodes.map((seq) => {
    const event = session.eventAt(seq);
    return { seq, event, message: session.deriveEventMessage(event) ?? { content: [] } };
  });
}

export function lastEvent(session, matches) {
  for (let seq = session.seq - 1; seq >= 0; seq--) if (matches(session.eventAt(seq))) return session.eventAt(seq);
  return undefined;
}

/** What came after the model's last reply, from the user or from a tool. */
export function unanswered(entries) {
  const after = entries.slice(entries.findLastIndex(({ event }) => event.type === 'assistant/message') + 1);
  return after.filter(({ message }) => ['user', 'tool'].includes(message.role) && !isCheckpoint(message) && !isNotice(message));
}

/** Puts `replacement` in an entry's place, as DSH's own pruner does. The first event keeps its token meter right. */
export function replace(ctx, session, { seq, event, message }, replacement) {
  const shadowedTokenCount = ctx.get('tokenMeter').estimateMessage(message);
  session.append('compaction/prune', { shadowedRange: { start: seq, end: seq }, shadowedSeqs: [seq], shadowedTokenCount });
  const data = event.type === 'tool/result' ? { ...event.data, message: { ...message, content: replacement.content } } : replacement;
  session.append(event.type, data, { surfaceOp: { op: 'replace', startSeq: seq, endSeq: seq }, sourceEventSeqs: [seq] });
}
