// The bundle's backend: DSH's own, with limits for one profile and no cap in the record of a summary on the plan.
// The summary itself, its trigger and the guard are those of every preset.
import * as basic from '@deepseek-ai/dsh-compaction-basic';
import { BUNDLE_LIMITS, contract } from './contract.js';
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
      if (result.provider === contract.route) delete result.maxTokens;
      return result;
    } finally {
      this.summarizing.delete(agent.session.id);
    }
  }
}

// PlanEngine relies on the details of one version. On any other, a preset that names this must still start.
export default dshVersion === contract.compactionDsh ? PlanEngine : StockEngine;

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
