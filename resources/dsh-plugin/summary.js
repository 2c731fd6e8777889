// One summary with no token cap. A local limit fails it; nothing is ever cut short and kept.
import { BlockAssembler, LlmError } from '@deepseek-ai/dsh-llm';
import { checkpointInstruction } from './contract.js';

export const CANCELLED = 'SIWC_SUMMARY_CANCELLED';
const MAX_BLOCKS = 1024;

// The session log keeps only an error's text, so the text carries the code.
const failed = (code, message) => new LlmError(`${code}: ${message}`, code);

export async function summarizeUncapped(llm, target, input, session, limits, signal) {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), limits.summaryTimeoutMs);
  try {
    const chunks = llm.stream({
      ...target,
      messages: [...input.messages, { role: 'user', content: [{ type: 'text', text: checkpointInstruction }] }],
      ...(input.tools && { tools: [...input.tools] }),
      toolHistory: session.toolHistory(),
      sessionId: session.id,
      purpose: 'compaction',
      signal: signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal,
    });
    return { ...(await collect(chunks, limits.maxSummaryBytes)), ...target, llmStreamCall: true };
  } catch (error) {
    if (signal?.aborted) throw failed(CANCELLED, 'The summary was cancelled.');
    if (!deadline.signal.aborted) throw error;
    throw failed('SIWC_SUMMARY_TIMEOUT', `The summary took over ${limits.summaryTimeoutMs} ms (summaryTimeoutMs).`);
  } finally {
    clearTimeout(timer);
  }
}

async function collect(chunks, maxBytes) {
  const assembler = new BlockAssembler();
  const count = sizeLimit(maxBytes);
  let finish;
  for await (const chunk of chunks) {
    if (chunk.index !== undefined) count(chunk);
    if (chunk.type === 'finish') finish = chunk.reason;
    assembler.push(chunk);
  }
  if (finish?.failure) throw explained(finish.failure);
  const rawOutput = assembler.blocks();
  const summary = rawOutput.filter((block) => block.type === 'text');
  const onlyProse = rawOutput.every((block) => block.type === 'text' || block.type === 'reasoning');
  if (finish?.kind !== 'stop' || !onlyProse || !summary.some((block) => block.text.trim())) {
    throw failed('SIWC_SUMMARY_INVALID', 'The model did not answer with a finished text summary.');
  }
  return { summary, rawOutput, ...(assembler.usage && { usage: assembler.usage }) };
}

function sizeLimit(maxBytes) {
  const sizes = new Map();
  let total = 0;
  return ({ index, block, text, argumentsDelta }) => {
    const before = sizes.get(index) ?? 0;
    // A finished block repeats its deltas, and may also arrive without any.
    const after = block
      ? Math.max(before, Buffer.byteLength(block.text ?? block.arguments ?? ''))
      : before + Buffer.byteLength(text ?? argumentsDelta ?? '');
    sizes.set(index, after);
    total += after - before;
    if (total > maxBytes) throw failed('SIWC_SUMMARY_TOO_LARGE', `The summary passed ${maxBytes} bytes (maxSummaryBytes).`);
    if (sizes.size > MAX_BLOCKS) throw failed('SIWC_SUMMARY_TOO_LARGE', `The summary passed ${MAX_BLOCKS} blocks.`);
  };
}

function explained(failure) {
  const advice = failure.message === 'SIWC_RESPONSE_HEADERS_TIMEOUT'
    ? ": The summary did not start in time. Raise responseHeadersTimeoutMs on SIWC Desktop's Request policy page."
    : '';
  return new LlmError(failure.message + advice, failure.code, failure);
}
