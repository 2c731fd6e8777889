// Another provider, inside DSH, that answers at once. Each summary says which cap it was asked to keep.
import { LlmAdapter, LlmError } from '@deepseek-ai/dsh-llm';

export const inject = ['llm'];

class Other extends LlmAdapter {
  async listModels(provider) {
    return ['fine', 'no-summaries', 'draws'].map((id) => ({ provider, id, name: id }));
  }

  async resolveModel(provider, id) {
    return { provider, id, name: id, context: { contextWindow: 272000 } };
  }

  async *stream({ model, purpose, maxTokens }) {
    const summary = purpose === 'compaction';
    if (summary && model === 'no-summaries') throw new LlmError('This model writes no summaries.', 'REFUSED');
    const text = summary ? `Summary within ${maxTokens} tokens.` : 'Other answer.';
    yield { type: 'block-start', index: 0, blockType: 'text' };
    yield { type: 'text-delta', index: 0, text };
    yield { type: 'block-end', index: 0, block: { type: 'text', text } };
    if (model === 'draws') {
      const attachment = { attachmentId: `sha256:${'0'.repeat(64)}`, mediaType: 'image/png', bytes: 1, width: 1, height: 1 };
      yield { type: 'block-start', index: 1, blockType: 'image' };
      yield { type: 'block-end', index: 1, block: { type: 'image', attachment } };
    }
    yield { type: 'finish', reason: { kind: 'stop' } };
  }
}

export function apply(ctx) {
  ctx.llm.registerAdapter(['other'], new Other());
}
