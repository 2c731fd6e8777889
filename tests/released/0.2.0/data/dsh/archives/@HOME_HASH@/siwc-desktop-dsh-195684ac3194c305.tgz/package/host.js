// What chat takes from DSH. Importing a missing name would fail the whole row, so each has a stand-in.
import * as llm from '@deepseek-ai/dsh-llm';

export const dshVersion = llm.APP_IDENTITY?.version;

export const LlmAdapter = llm.LlmAdapter ?? class {
  imageRequestPricing() {}

  async prepareCall(provider, slug, signal) {
    return { model: await this.resolveModel(provider, slug, signal), stream: (options) => this.stream(options) };
  }
};

export const LlmError = llm.LlmError ?? class extends Error {
  constructor(message, code, details) {
    super(message);
    this.code = code;
    this.failure = { ...details, message, code };
  }
};

/** DSH's log keeps only an error's text, so the text carries the code. */
export const failed = (code, message) => new LlmError(`${code}: ${message}`, code);

/** A model call that fails at once, in the form that DSH expects of a stream. */
export async function* refusal({ failure }, kind = 'error') {
  yield { type: 'finish', reason: { kind, failure } };
}
