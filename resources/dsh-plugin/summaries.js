// Every compaction summary on the plan. A limit fails it; nothing is ever cut short and kept.
import { BlockAssembler, createUserMessage } from '@deepseek-ai/dsh-llm';
import { BUNDLE_LIMITS, checkpointInstruction, contract } from './contract.js';
import { LlmError, OUR_CODE, failed, refusal } from './host.js';
import { withInstructions } from './instructions.js';
import { entriesOf, isCheckpoint, lastEvent, notice, replace, textBlocks } from './messages.js';
import { byteCounter, capped, estimatedTokens, tooShortToShrink } from './output.js';
import { inPieces, overflows } from './pieces.js';
import { tr, wordsOf } from './texts.js';
import { Waiter } from './waiting.js';

const MAX_BLOCKS = 1024;
const DEFAULT_LIMITS = Object.fromEntries(Object.entries(contract.summaryLimits).map(([key, limit]) => [key, limit.default]));
// Another backend may depend on the form of the answer, so only DSH's own instruction is replaced.
const DSH_INSTRUCTION = /acting as a compaction engine|<compacted-summary>/;
const INSTRUCTION = { role: 'user', content: textBlocks(checkpointInstruction) };
const isOurs = ({ messages }) => messages.at(-1) === INSTRUCTION;
/** What DSH's words around a summary take by its estimate, and a few more. */
const FRAME_TOKENS = 112;

export function apply(ctx, adapter, { intercept, safely, turnOff, summaryFailed }) {
  // Our own request passes this listener too. Its signal marks it, even if another plugin copies it.
  const ours = new WeakSet();
  /** For each session: `{request, shown, text}` of the summary that DSH has yet to judge. */
  const offered = new WeakMap();
  /** For each session: how far a summary in pieces got before it failed. */
  const progress = new WeakMap();

  /** One summary request, sent again where a step would be. DSH sees none of it until it is whole. */
  async function ask(request, limits) {
    const waiter = new Waiter(adapter, request);
    let left = limits.summaryTimeoutMs;
    let earlier;
    try {
      for (let noCalls = false; ;) {
        const began = performance.now();
        const deadline = AbortSignal.timeout(Math.max(0, Math.ceil(left)));
        const signal = AbortSignal.any([deadline, request.signal].filter(Boolean));
        ours.add(signal);
        const stream = limited(ctx.llm.stream({ ...request, noCalls, signal }), limits.maxSummaryBytes);
        const chunks = await Array.fromAsync(capped(stream, limits.maxTokens)).catch((error) => {
          if (!signal.aborted) throw error;
        });
        request.signal?.throwIfAborted();
        if (deadline.aborted) throw failed('SIWC_SUMMARY_TIMEOUT', { limit: limits.summaryTimeoutMs, after: earlier });
        const { kind, failure } = chunks.at(-1)?.reason ?? {};
        if (!failure || !adapter.bridge.holdFor(signal, failure)) left -= performance.now() - began;
        const pause = failure && waiter.pauseAfter(failure, signal);
        if (pause !== undefined) {
          earlier = tr('An earlier attempt failed with {error}', { error: failure.message });
          await waiter.wait(pause, request.signal);
        } else if (kind === 'tool-calls' && !noCalls) {
          // Not at first, because it may cost the service's cache.
          noCalls = true;
          summaryFailed(request, 'SIWC_SUMMARY_INVALID', false);
        } else return accepted(chunks);
      }
    } finally {
      waiter.end();
    }
  }

  /** On the model that DSH names. What is too large for it goes to the model that held it, or else in pieces. */
  async function askForAll(request, limits, session) {
    const whole = async (fields) => {
      const asked = { ...request, mayCompact: true, ...fields };
      const summary = await ask(asked, limits);
      return isOurs(asked) ? { ...summary, text: withInstructions(summary.text, asked.messages) } : summary;
    };
    const head = request.messages[0].role === 'system' ? request.messages.slice(0, 1) : [];
    const history = request.messages.slice(head.length, -1);
    try {
      return await whole();
    } catch (error) {
      if (!overflows(error) || history.length === 0) throw error;
    }
    const holder = history.findLast(({ role }) => role === 'assistant')?.source;
    if (holder?.provider === contract.route && holder.model !== request.model) {
      try {
        return await whole({ model: holder.model, reasoningEffort: effortOn(session, holder.model) });
      } catch (error) {
        if (!overflows(error) && !['MODEL_UNKNOWN', 'MODEL_NOT_AVAILABLE'].includes(error.code)) throw error;
      }
    }
    const soFar = progress.get(session) ?? {};
    if (session) progress.set(session, soFar);
    const summary = await inPieces(history, (piece, { isLast, isSmallest }) => whole({
      messages: [...head, ...piece, request.messages.at(-1)],
      purpose: isLast ? 'compaction' : 'compaction-piece',
      mayCompact: !isSmallest,
    }), soFar);
    progress.delete(session);
    return summary;
  }

  /** DSH keeps a summary only if it is shorter than the visible text. If it is not, DSH gets its start, and then the rest. */
  function shownToDsh(text, session, messages) {
    const part = messages.filter(({ role }, index) => index > 0 || role !== 'system').slice(0, -1);
    const { tokens, visible } = (session && adapter.trigger?.sizeOf(session, part)) ?? {};
    const room = Math.max(0, 4 * (visible - FRAME_TOKENS));
    return text.length > room && 2 * estimatedTokens(text) < tokens ? `${text.slice(0, room).toWellFormed()}…` : text;
  }

  function completeCheckpoint(session, { shown, text }) {
    const entry = entriesOf(session).findLast(({ message }) => isCheckpoint(message));
    const content = entry.message.content.map((block) => (block.text === shown ? textBlocks(text)[0] : block));
    const { source } = notice(tr('The whole checkpoint'), { compactionId: entry.message.source.compactionId });
    replace(ctx, session, entry, createUserMessage({ content, source }));
  }

  async function* summarize(options, bundleLimits) {
    const request = planRequest(ctx, options);
    const session = ctx.get('sessions')?.get(request.sessionId);
    try {
      adapter.bridge.start();
      await adapter.bridge.started(request.signal);
      // DSH records its cap beside the summary, so that cap is kept. The bundle's backend records none.
      const limits = { ...DEFAULT_LIMITS, ...adapter.state.summaryLimits, ...bundleLimits ?? { maxTokens: options.maxTokens } };
      const { text, usage } = await askForAll(request, limits, session);
      const shown = isOurs(request) ? shownToDsh(text, session, request.messages) : text;
      if (session) offered.set(session, { request, shown, text });
      yield { type: 'block-start', index: 0, blockType: 'text' };
      yield { type: 'text-delta', index: 0, text: shown };
      yield { type: 'block-end', index: 0, block: textBlocks(shown)[0] };
      if (usage) yield { type: 'usage', usage };
      yield { type: 'finish', reason: { kind: 'stop' } };
    } catch (error) {
      if (request.signal?.aborted) yield* refusal(failed('SIWC_SUMMARY_CANCELLED'), 'aborted');
      else if (error instanceof LlmError) {
        summaryFailed(request, OUR_CODE.exec(error.message)?.[1] ?? error.code);
        yield* refusal(error);
      } else {
        // DSH's API has changed, and the app's status must say so.
        if (error instanceof TypeError) turnOff(error);
        throw error;
      }
    }
  }

  intercept((options) => {
    if (options.purpose !== 'compaction' || ours.has(options.signal)) return undefined;
    const session = ctx.get('sessions')?.get(options.sessionId);
    if (adapter.trigger?.declines(session)) return refusal(failed('SIWC_SUMMARY_SKIPPED'));
    return summarize(options, ctx.bail(BUNDLE_LIMITS, options.sessionId));
  });

  ctx.on('session/event', (session, { type, data }) => safely(() => {
    if (type === 'turn/start' || type === 'compaction/start') adapter.showBanner(session.id);
    if (type !== 'compaction/end') return;
    const summary = offered.get(session);
    offered.delete(session);
    if (data.error === undefined) {
      // DSH allows no event while it tells of another.
      if (summary && summary.shown !== summary.text) queueMicrotask(() => safely(() => completeCheckpoint(session, summary)));
      return;
    }
    const isFault = !tooShortToShrink(data.error) && !summary?.request.signal?.aborted;
    if (summary) summaryFailed(summary.request, 'SIWC_SUMMARY_REJECTED', isFault);
    // DSH's own answer to /compact names no cause.
    if (data.turn === null && !data.error.includes('SIWC_SUMMARY_CANCELLED')) {
      const text = tooShortToShrink(data.error) ? tr('The conversation is too short to need a summary.') : data.error.replace(OUR_CODE, '');
      adapter.showBanner(session.id, { id: 'compact', tone: 'warning', title: tr('The session was not compacted'), text });
    }
  }));
}

/** The effort is part of the service's cache match. */
function effortOn(session, model) {
  const isOnModel = ({ type, data }) => type === 'request/header' && data.header.config.model === model;
  return session && lastEvent(session, isOnModel)?.data.header.config.reasoningEffort;
}

function planRequest(ctx, options) {
  const request = { ...options };
  delete request.maxTokens;
  delete request.temperature;
  const last = request.messages.at(-1);
  if (last?.role === 'user' && !last.source && DSH_INSTRUCTION.test(last.content[0]?.text)) {
    request.messages = request.messages.with(-1, INSTRUCTION);
  }
  if (request.toolHistory) {
    // For a tool that was added after this part, DSH would send another list than the one that is cached.
    const ids = new Set(request.messages.map(({ id }) => id));
    request.toolHistory = { ...request.toolHistory, updates: request.toolHistory.updates.filter(({ messageId }) => ids.has(messageId)) };
  }
  const conversation = ctx.get('sessions')?.get(options.sessionId)?.requestHeader?.()?.config;
  if (conversation?.provider === options.provider && conversation.model === options.model) {
    request.reasoningEffort ??= conversation.reasoningEffort;
  }
  return request;
}

async function* limited(chunks, maxBytes) {
  const added = byteCounter();
  const blocks = new Set();
  let total = 0;
  for await (const chunk of chunks) {
    if (chunk.index !== undefined) blocks.add(chunk.index);
    total += added(chunk);
    if (total > maxBytes) throw failed('SIWC_SUMMARY_TOO_LARGE', { limit: maxBytes });
    if (blocks.size > MAX_BLOCKS) {
      const cause = tr('The summary passed {limit} blocks.', { limit: MAX_BLOCKS });
      throw failed('SIWC_SUMMARY_TOO_LARGE', { cause, step: wordsOf('SIWC_SUMMARY_INVALID')[1] });
    }
    yield chunk;
  }
}

// DSH's backend would keep the sentence before a tool call as the whole checkpoint.
function accepted(chunks) {
  const finish = chunks.at(-1)?.reason;
  // The advice for a step is to reword its message.
  if (finish?.failure?.code === 'CONTENT_REFUSED') throw failed('CONTENT_REFUSED', { step: wordsOf('SIWC_SUMMARY_INVALID')[1] });
  if (finish?.failure) throw new LlmError(finish.failure.message, finish.failure.code, finish.failure);
  if (finish?.kind === 'max-tokens') throw failed('SIWC_SUMMARY_INVALID', { cause: tr('The summary was cut off at its token limit.') });
  const assembler = new BlockAssembler();
  for (const chunk of chunks) assembler.push(chunk);
  const blocks = assembler.blocks().filter((block) => block.type !== 'reasoning');
  const text = blocks.every((block) => block.type === 'text') ? blocks.map((block) => block.text).join('\n\n') : '';
  if (finish?.kind === 'stop' && text.trim()) return { text, usage: assembler.usage };
  throw failed('SIWC_SUMMARY_INVALID');
}
