// What chat takes from DSH. Importing a missing name would fail the whole row, so each has a stand-in.
import * as llm from '@deepseek-ai/dsh-llm';
import { sentences, wordsOf } from './texts.js';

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

/** DSH may be given a general code, such as SERVER. Ours starts the message. */
export const OUR_CODE = /^([A-Z_]+): /;

/**
 * An error in its code's words. `cause` and `step` replace them where more is known, and `after` follows them.
 * DSH's log keeps only an error's text, so the text carries the code.
 */
export function failed(code, { cause, step, after, ...fields } = {}) {
  const [message, nextStep] = wordsOf(code, fields);
  return new LlmError(`${code}: ${sentences(cause ?? message, step ?? nextStep, after)}`, code);
}

/** A model call that fails at once, in the form that DSH expects of a stream. */
export async function* refusal({ failure }, kind = 'error') {
  yield { type: 'finish', reason: { kind, failure } };
}
