// Every compaction summary on the plan. A limit fails it; nothing is ever cut short and kept.
import { setTimeout as sleep } from 'node:timers/promises';
import { BlockAssembler } from '@deepseek-ai/dsh-llm';
import { BUNDLE_LIMITS, checkpointInstruction, contract } from './contract.js';
import { LlmError, failed, refusal } from './host.js';
import { byteCounter, capped, tooShortToShrink } from './output.js';
import { sentences, tr } from './texts.js';

const MAX_BLOCKS = 1024;
const OWN_FAILURES = ['SIWC_SUMMARY_TIMEOUT', 'SIWC_SUMMARY_TOO_LARGE', 'SIWC_SUMMARY_INVALID'];
const DEFAULT_LIMITS = Object.fromEntries(Object.entries(contract.summaryLimits).map(([key, limit]) => [key, limit.default]));
// Another backend may depend on the form of the answer, so only DSH's own instruction is replaced.
const DSH_INSTRUCTION = /acting as a compaction engine|<compacted-summary>/;

export function apply(ctx, adapter, { intercept, safely, turnOff, summaryFailed }) {
  // Our own request passes this listener too. Its signal marks it, even if another plugin copies it.
  const ours = new WeakSet();

  /** For each session: the request for the summary that DSH has yet to judge. */
  const offered = new WeakMap();

  ctx.on('session/event', (session, { type, data }) => safely(() => {
    const request = type === 'compaction/end' && offered.get(session);
    if (!request) return;
    offered.delete(session);
    const rejected = data.error !== undefined && !tooShortToShrink(data.error, request.messages);
    if (rejected && !request.signal?.aborted) summaryFailed(request.model, 'SIWC_SUMMARY_REJECTED');
  }));

  function refuse(error, { model }) {
    if (OWN_FAILURES.includes(error.code)) summaryFailed(model, error.code);
    return refusal(error);
  }

  async function* summarize(request, maxTokens, bundleLimits) {
    const deadline = new AbortController();
    const signal = AbortSignal.any([deadline.signal, request.signal].filter(Boolean));
    ours.add(signal);
    adapter.bridge.start();
    await adapter.bridge.started(signal);
    const limits = { ...DEFAULT_LIMITS, ...adapter.state.summaryLimits, ...bundleLimits };
    const timer = setTimeout(() => deadline.abort(), limits.summaryTimeoutMs);
    const attempt = () =>
      Array.fromAsync(capped(limited(ctx.llm.stream({ ...request, signal }), limits.maxSummaryBytes), maxTokens));
    const endsAt = performance.now() + limits.summaryTimeoutMs;
    let earlier = [];
    try {
      for (let retries = 0; ; retries++) {
        const chunks = await attempt();
        const delay = resendDelay(chunks, retries, adapter.providerRetryPolicy());
        const noTime = delay !== undefined && performance.now() + delay >= endsAt;
        if (noTime) summaryFailed(request.model, 'SIWC_SUMMARY_TIMEOUT');
        if (noTime || delay === undefined) {
          const summary = accepted(chunks);
          const session = ctx.get('sessions')?.get(request.sessionId);
          if (session) offered.set(session, request);
          return yield* summary;
        }
        earlier = [tr('An earlier attempt failed with {error}', { error: chunks.at(-1).reason.failure.message })];
        await sleep(delay, undefined, { signal });
      }
    } catch (error) {
      if (request.signal?.aborted) {
        yield* refusal(failed('SIWC_SUMMARY_CANCELLED', tr('The summary was cancelled.')), 'aborted');
      } else if (deadline.signal.aborted) {
        const late = tr('The summary took over {limit} ms (summaryTimeoutMs).', { limit: limits.summaryTimeoutMs });
        yield* refuse(failed('SIWC_SUMMARY_TIMEOUT', sentences(late, ...earlier)), request);
      } else if (error instanceof LlmError) yield* refuse(error, request);
      else {
        // DSH's API has changed, and the app's status must say so.
        if (error instanceof TypeError) turnOff(error);
        throw error;
      }
    } finally {
      clearTimeout(timer);
    }
  }

  intercept((options) => {
    if (options.purpose !== 'compaction' || ours.has(options.signal)) return undefined;
    const bundleLimits = ctx.bail(BUNDLE_LIMITS, options.sessionId);
    // DSH records its cap beside the summary, so that cap is kept. The bundle's backend records none.
    return summarize(planRequest(ctx, options), bundleLimits ? undefined : options.maxTokens, bundleLimits);
  });
}

function planRequest(ctx, options) {
  const request = { ...options };
  delete request.maxTokens;
  delete request.temperature;
  const last = request.messages.at(-1);
  if (last?.role === 'user' && !last.source && DSH_INSTRUCTION.test(last.content[0]?.text)) {
    request.messages = request.messages.with(-1, { role: 'user', content: [{ type: 'text', text: checkpointInstruction }] });
  }
  // The effort is part of the service's cache match.
  const conversation = ctx.get('sessions')?.get(options.sessionId)?.requestHeader?.()?.config;
  if (conversation?.provider === options.provider && conversation.model === options.model) {
    request.reasoningEffort ??= conversation.reasoningEffort;
  }
  return request;
}

const tooLarge = (message) => failed('SIWC_SUMMARY_TOO_LARGE', message);

async function* limited(chunks, maxBytes) {
  const added = byteCounter();
  const blocks = new Set();
  let total = 0;
  for await (const chunk of chunks) {
    if (chunk.index !== undefined) blocks.add(chunk.index);
    total += added(chunk);
    if (total > maxBytes) throw tooLarge(tr('The summary passed {limit} bytes (maxSummaryBytes).', { limit: maxBytes }));
    if (blocks.size > MAX_BLOCKS) throw tooLarge(tr('The summary passed {limit} blocks.', { limit: MAX_BLOCKS }));
    yield chunk;
  }
}

/** DSH gives a summary one attempt. It is sent again where a step would be; DSH has seen none of its output. */
function resendDelay(chunks, retries, policy) {
  const failure = chunks.at(-1)?.reason?.failure;
  if (!failure || !policy?.retryableCodes?.includes(failure.code) || retries >= policy.maxRetries) return undefined;
  const delay = failure.providerRetryAfterMs ?? policy.initialDelayMs * 2 ** retries;
  return delay <= policy.maxDelayMs ? delay : undefined;
}

// DSH's backend would keep the sentence before a tool call as the whole checkpoint.
function accepted(chunks) {
  const finish = chunks.at(-1)?.reason;
  if (finish?.failure) throw new LlmError(finish.failure.message, finish.failure.code, finish.failure);
  if (finish?.kind === 'max-tokens') return [chunks.at(-1)];
  const assembler = new BlockAssembler();
  for (const chunk of chunks) assembler.push(chunk);
  const blocks = assembler.blocks().filter((block) => block.type !== 'reasoning');
  const onlyText = blocks.every((block) => block.type === 'text');
  if (finish?.kind === 'stop' && onlyText && blocks.some((block) => block.text.trim())) return chunks;
  throw failed('SIWC_SUMMARY_INVALID', tr('The model did not answer with a finished text summary.'));
}
