// The provider. Every rule lives in the bridge; this only forwards to it.
import { LlmAdapter, LlmError, resolveRetryPolicy } from '@deepseek-ai/dsh-llm';
import { Bridge } from './bridge.js';
import { contract } from './contract.js';
import { launch } from './launch.js';
import { encodeRequest } from './request.js';

export const name = 'siwc-desktop-dsh';
export const inject = ['llm'];

const retryPolicy = (maxRetries) => resolveRetryPolicy({ mode: 'normal', maxRetries }, name);

class PlanAdapter extends LlmAdapter {
  retries = retryPolicy(0);
  knownModels = new Map();
  /** The signals of the turns whose prompt DSH has yet to store. */
  starting = new WeakSet();

  constructor(ctx, config, onChange) {
    super();
    this.ctx = ctx;
    this.bridge = new Bridge(() => launch(ctx, config), (state) => {
      this.retries = retryPolicy(state.maxRetries);
      for (const model of state.models) this.knownModels.set(model.id, model);
      onChange();
    });
  }

  providerInfo(id) {
    return { id, name: 'ChatGPT plan' };
  }

  providerRetryPolicy() {
    return this.retries;
  }

  listModels() {
    return Array.fromAsync(this.bridge.call({ type: 'models' }));
  }

  async resolveModel(_provider, slug, signal) {
    if (!this.knownModels.has(slug)) {
      const [model] = await Array.fromAsync(this.bridge.call({ type: 'model', slug }, signal));
      this.knownModels.set(slug, model);
    }
    return this.knownModels.get(slug);
  }

  // Any failure here but NO_ADAPTER drops the prompt. After that one DSH stores it and asks again.
  async prepareCall(provider, slug, signal) {
    const starting = this.starting.delete(signal);
    try {
      return await super.prepareCall(provider, slug, signal);
    } catch (error) {
      throw starting && error instanceof LlmError ? new LlmError(error.message, 'NO_ADAPTER') : error;
    }
  }

  async *stream(options) {
    const request = await encodeRequest(this.ctx, this, options);
    yield* this.bridge.call({ type: 'stream' }, options.signal, request);
  }
}

export function apply(ctx, config) {
  // Registering again is how DSH learns of a new retry policy or model list.
  const adapter = new PlanAdapter(ctx, config, () => registration.replace([contract.route]));
  const registration = ctx.llm.registerAdapter([contract.route], adapter);
  ctx.effect(() => {
    adapter.bridge.start();
    return () => adapter.bridge.dispose();
  });
  // DSH fixes a request's retry policy right after this, so a request made at boot waits to learn it.
  ctx.on('agent/request', async ({ signal }, next) => {
    const request = await next();
    if (request.provider === contract.route) {
      await adapter.bridge.started(signal);
      adapter.starting.add(signal);
    }
    return request;
  });
}
