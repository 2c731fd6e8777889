// The bundle's backend: DSH's own, with limits for one profile and no cap in the record of a summary on the plan.
// The summary itself and the guard are those of every preset.
import * as basic from '@deepseek-ai/dsh-compaction-basic';
import * as llm from '@deepseek-ai/dsh-llm';
import { BUNDLE_LIMITS, COMPACTION_FAILED, contract } from './contract.js';
import { dshVersion } from './host.js';

const BasicEngine = basic.BasicCompactionEngine ?? basic.default;

class StockEngine extends BasicEngine {
  // The inherited schema describes what is now under `basic`.
  static Config = undefined;

  constructor(ctx, config) {
    const settings = config?.basic ?? {};
    super(ctx, BasicEngine.Config?.(settings) ?? settings);
  }
}

// No #private members: DSH calls a service through a proxy.
class PlanEngine extends StockEngine {
  constructor(ctx, config) {
    const limits = readLimits(config ?? {});
    super(ctx, config);
    this.summarizing = new Set();
    ctx.on(BUNDLE_LIMITS, (sessionId) => (this.summarizing.has(sessionId) ? limits : undefined));
  }

  async summarize(input, agent, signal) {
    this.summarizing.add(agent.session.id);
    try {
      const result = await super.summarize(input, agent, signal);
      if (onPlan(result)) delete result.maxTokens;
      return result;
    } finally {
      this.summarizing.delete(agent.session.id);
    }
  }

  // A compaction can fail as a whole without leaving a mark in the log, which is all that the guard hears.
  async compactIfNeeded(agent, trigger, signal) {
    try {
      return await super.compactIfNeeded(agent, trigger, signal);
    } catch (error) {
      const { summarizationProvider } = this.policyFor(agent);
      const counts = onPlan({ provider: summarizationProvider || conversationModel(agent).provider })
        && !this.lacksContextSize(agent, error) && !(await this.lacksModel(agent, signal));
      if (counts) this.ctx.emit(COMPACTION_FAILED, agent.session, llm.errorChain?.(error) ?? error.message);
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
    const { provider, model } = conversationModel(agent);
    return this.ctx.llm.resolveModelInfo(provider, model, signal).then(() => false, () => true);
  }

  policyFor(agent) {
    const { provider, model } = conversationModel(agent);
    const override = this.config.modelPolicies.find((each) => each.provider === provider && each.model === model);
    return { ...this.config, ...override };
  }
}

// PlanEngine relies on the details of one version. On any other, a preset that names this must still start.
export default dshVersion === contract.compactionDsh ? PlanEngine : StockEngine;

const onPlan = ({ provider }) => provider === contract.route;
const conversationModel = (agent) => agent.session.requestHeader()?.config ?? agent.options;

/** The limits that are written out. The app's settings supply the rest. */
function readLimits(config) {
  const invalid = (problem) => new Error(`SIWC_COMPACTION_CONFIG_INVALID: ${problem}`);
  const limits = Object.entries(config).filter(([key]) => key !== 'basic');
  for (const [key, value] of limits) {
    if (!Object.hasOwn(contract.summaryLimits, key)) {
      throw invalid(`"${key}" is not a setting. DSH's own settings belong under "basic".`);
    }
    const { maximum } = contract.summaryLimits[key];
    if (!Number.isInteger(value) || value < 1 || value > maximum) {
      throw invalid(`${key} must be a whole number from 1 to ${maximum}.`);
    }
  }
  return Object.fromEntries(limits);
}
