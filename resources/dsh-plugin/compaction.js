// DSH's basic compaction, except that a summary on the ChatGPT plan carries no token cap.
import { BasicCompactionEngine } from '@deepseek-ai/dsh-compaction-basic';
import { APP_IDENTITY } from '@deepseek-ai/dsh-llm';
import { contract } from './contract.js';
import { Guard, tooShortToShrink } from './guard.js';
import { summarizeUncapped } from './summary.js';

// No #private members: DSH calls a service through a proxy.
export default class PlanCompactionEngine extends BasicCompactionEngine {
  static inject = [...BasicCompactionEngine.inject, 'sessionProjections'];
  // The inherited schema describes what is now under `basic`.
  static Config = undefined;

  constructor(ctx, config) {
    if (APP_IDENTITY.version !== contract.compactionDsh) {
      throw new Error(`SIWC_DSH_UNSUPPORTED: The compaction repair is for DSH ${contract.compactionDsh}, `
        + `not ${APP_IDENTITY.version}. Roll it back on SIWC Desktop's Compaction page, or update SIWC Desktop.`);
    }
    const { basic, ...settings } = config ?? {};
    const limits = readLimits(settings);
    super(ctx, BasicCompactionEngine.Config(basic ?? {}));
    this.limits = limits;
    this.guard = new Guard(
      ctx,
      (agent) => [conversationRoute(agent), this.summaryRoute(agent)].every(onPlan),
      (agent, signal) => this.compactIfNeeded(agent, 'context-overflow', signal),
    );
  }

  summarize(input, agent, signal) {
    const target = this.summaryRoute(agent);
    return onPlan(target)
      ? summarizeUncapped(this.ctx.llm, target, input, agent.session, this.limits, signal)
      : super.summarize(input, agent, signal);
  }

  async compactIfNeeded(agent, trigger, signal) {
    this.guard.note(agent, signal, undefined);
    try {
      return await super.compactIfNeeded(agent, trigger, signal);
    } catch (error) {
      const nothingToGain = trigger === 'context-overflow' && tooShortToShrink(error?.message);
      const blameless = nothingToGain || this.lacksContextSize(agent, error) || await this.lacksModel(agent, signal);
      if (!blameless) this.guard.note(agent, signal, error);
      throw error;
    }
  }

  // DSH gives a `targetKey` to the errors for budgets that do not fit the model's context size.
  // Only an oversized `retainTokens` is a fault of the configuration, rather than of the size.
  lacksContextSize(agent, error) {
    if (error?.targetKey === undefined) return false;
    return this.policyFor(agent).retainTokens === undefined || !error.message.includes('retainTokens');
  }

  // Signed out, or the model is retired. The request will say so itself.
  lacksModel(agent, signal) {
    const { provider, model } = conversationRoute(agent);
    return this.ctx.llm.resolveModelInfo(provider, model, signal).then(() => false, () => true);
  }

  policyFor(agent) {
    const { provider, model } = conversationRoute(agent);
    const override = this.config.modelPolicies.find((each) => each.provider === provider && each.model === model);
    return { ...this.config, ...override };
  }

  summaryRoute(agent) {
    const { summarizationProvider: provider, summarizationModel: model } = this.policyFor(agent);
    return provider ? { provider, model } : conversationRoute(agent);
  }
}

const onPlan = (route) => route.provider === contract.route;

function conversationRoute(agent) {
  const { provider, model } = agent.session.requestHeader()?.config ?? agent.options;
  return { provider, model };
}

function readLimits(settings) {
  const invalid = (problem) => new Error(`SIWC_COMPACTION_CONFIG_INVALID: ${problem}`);
  const unknown = Object.keys(settings).find((key) => !Object.hasOwn(contract.summaryLimits, key));
  if (unknown) throw invalid(`"${unknown}" is not a setting. DSH's own settings belong under "basic".`);
  return Object.fromEntries(Object.entries(contract.summaryLimits).map(([key, limit]) => {
    const { [key]: value = limit.default } = settings;
    if (!Number.isInteger(value) || value < 1 || value > limit.maximum) {
      throw invalid(`${key} must be a whole number from 1 to ${limit.maximum}.`);
    }
    return [key, value];
  }));
}
