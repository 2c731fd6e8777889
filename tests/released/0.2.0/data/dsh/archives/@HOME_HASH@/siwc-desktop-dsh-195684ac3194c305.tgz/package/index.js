// The provider. Every rule lives in the bridge; this only forwards to it.
import { Bridge } from './bridge.js';
import { contract } from './contract.js';
import { LlmAdapter, LlmError } from './host.js';
import { launch } from './launch.js';
import { applyParts } from './parts.js';
import { streamReply } from './request.js';
import { useTextsOf } from './texts.js';

export const name = 'siwc-desktop-dsh';
export const inject = ['llm'];

class PlanAdapter extends LlmAdapter {
  /** The bridge's last state. */
  state = { maxRetries: 0 };
  knownModels = new Map();
  /** The signals of the turns whose prompt DSH has yet to store. */
  starting = new WeakSet();
  /** Optional parts fill these in. */
  retryPolicyFor;
  images;
  withFiles;

  constructor(ctx, config, onChange) {
    super();
    this.bridge = new Bridge(() => launch(ctx, config), (state) => {
      if (!Number.isInteger(state.maxRetries)) throw new TypeError('no retry count');
      this.state = state;
      for (const model of state.models) this.knownModels.set(model.id, model);
      onChange();
    });
  }

  providerInfo(id) {
    return { id, name: 'ChatGPT plan' };
  }

  providerRetryPolicy() {
    return this.retryPolicyFor?.(this.state);
  }

  listModels() {
    return Array.fromAsync(this.bridge.call({ type: 'models' }), (model) => this.usable(model));
  }

  async resolveModel(_provider, slug, signal) {
    await this.learnModel({ slug }, signal);
    return this.usable(this.knownModels.get(slug));
  }

  async learnModel(header, signal) {
    if (this.knownModels.has(header.slug)) return;
    const [model] = await Array.fromAsync(this.bridge.call({ type: 'model', ...header }, signal));
    this.knownModels.set(header.slug, model);
  }

  // For a text-only model, DSH puts a placeholder in each image's place.
  usable(model) {
    return this.images ? model : { ...model, inputModalities: ['text'] };
  }

  // Any failure here but NO_ADAPTER drops the prompt. After that one DSH stores it and asks again.
  async prepareCall(provider, slug, signal) {
    const starting = this.starting.delete(signal);
    try {
      if (starting) await this.learnModel({ slug, forTurn: true }, signal);
      return await super.prepareCall(provider, slug, signal);
    } catch (error) {
      throw starting && error instanceof LlmError ? new LlmError(error.message, 'NO_ADAPTER') : error;
    }
  }

  stream(options) {
    const send = (request, header) => streamReply(this.bridge, this.images, request, header);
    return this.withFiles?.(options, send) ?? send(options);
  }
}

export function apply(ctx, config) {
  useTextsOf(config?.home);
  // Registering again is how DSH learns of a new retry policy or model list, and its pages of a new card.
  const adapter = new PlanAdapter(ctx, config, () => registration.replace([contract.route]));
  applyParts(ctx, adapter, (report) => adapter.bridge.report(report));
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
