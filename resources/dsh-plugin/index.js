// The provider. It forwards each call to the bridge. The rules that need DSH's events are in the optional parts.
import { Bridge } from './bridge.js';
import { contract } from './contract.js';
import { LlmAdapter, LlmError } from './host.js';
import { launch } from './launch.js';
import { applyParts } from './parts.js';
import { streamReply } from './request.js';
import { callerOf, rootOf } from './sessions.js';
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
  trigger;
  /** Each is given a call's options, and may give `{fields, observe}`: more for the bridge, and a look at the reply. */
  extensions = [];
  /** What DSH's pages show above the composer, by session ID. */
  banners = new Map();
  /** Likewise, until the user dismisses them: the lines that say what was left out. */
  leftOut = new Map();

  constructor(ctx, config, onChange) {
    super();
    this.onChange = onChange;
    this.callerOf = (sessionId) => callerOf(ctx, sessionId);
    this.printsCodes = () => Boolean(ctx.get('headlessStartup'));
    this.bridge = new Bridge(() => launch(ctx, config), (state) => {
      if (!Number.isInteger(state.maxRetries)) throw new TypeError('no retry count');
      this.state = state;
      for (const model of state.models) this.knownModels.set(model.id, model);
      onChange();
    });
  }

  /** Without a `row`, the session's banner goes. */
  showBanner(sessionId, row) {
    if (JSON.stringify(row) === JSON.stringify(this.banners.get(sessionId))) return;
    if (row) this.banners.set(sessionId, row);
    else this.banners.delete(sessionId);
    this.onChange();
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
    const extensions = this.extensions.map((extend) => extend(options)).filter(Boolean);
    const fields = Object.assign(this.callerOf(options.sessionId), ...extensions.map((each) => each.fields));
    const observe = (items) => extensions.forEach((each) => each.observe?.(items));
    const send = (request) => streamReply(this.bridge, this.images, { ...request, ...fields }, observe);
    const reply = this.withFiles?.(options, send) ?? send(options);
    return options.purpose === undefined && this.printsCodes() ? withoutCode(reply) : reply;
  }
}

/** A headless DSH prints a turn's error after its code, which must then not stand twice. */
async function* withoutCode(reply) {
  try {
    yield* reply;
  } catch (error) {
    const start = `${error?.code}: `;
    throw error instanceof LlmError && error.message.startsWith(start) ? new LlmError(error.message.slice(start.length), error.code, error.failure) : error;
  }
}

export function apply(ctx, config) {
  useTextsOf(config?.home);
  let disposed = false;
  // Registering again is how DSH learns of a new retry policy or model list, and its pages of a new card.
  const adapter = new PlanAdapter(ctx, config, () => disposed || registration.replace([contract.route]));
  applyParts(ctx, adapter, (report) => adapter.bridge.report(report));
  const registration = ctx.llm.registerAdapter([contract.route], adapter);
  ctx.effect(() => {
    adapter.bridge.start();
    return () => {
      disposed = true;
      adapter.bridge.dispose();
    };
  });
  ctx.on('session/created', ({ id, header }) => {
    if (header.parentSession && header.origin !== 'subagent') adapter.bridge.tell({ type: 'fork', root: rootOf(ctx, id) });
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
