// Decides when to compact, and what. DSH's own trigger cannot see hidden reasoning or PDF pages, so it loops or stops.
// It still runs after this one, and still prunes, but a summary that it asks for is declined.
import { toolPairingBalancedBefore } from '@deepseek-ai/dsh-compaction';
import { contentHasImage } from '@deepseek-ai/dsh-llm';
import { contract } from './contract.js';
import { failed } from './host.js';
import { entriesOf, holdsPdf, isFromUser, lastEvent, replace, textOf, unanswered } from './messages.js';
import { estimatedTokens } from './output.js';
import { overflows } from './pieces.js';
import { MIN_GAIN_TOKENS, split, sum, weigh } from './sizes.js';
import { tr } from './texts.js';

const RETRY = { kind: 'retry' };
/** A summary is due only if it brings the history down to this share of the threshold, or at least halves it. */
const WELL_BELOW = 0.75;
/** After a failed summary the history must grow by this share of the threshold, and each time by twice as much. */
const BACKOFF = 0.05;

export function apply(ctx, adapter, { extend, safely }) {
  /** For each session's current step: `{engine, failedOn, exhausted}`. With no engine, DSH is left to itself. */
  const steps = new WeakMap();
  /** For each session whose last summary failed: `{model, gap, until}`. */
  const backoffs = new WeakMap();
  const [compacting, declining] = [new WeakSet(), new WeakSet()];

  adapter.trigger = {
    isCompacting: (session) => compacting.has(session),
    declines: (session) => safely(() => declining.has(session)),
    sizeOf: (session, messages) => safely(() => {
      const ids = new Set(messages.map(({ id }) => id));
      const part = measure(session).entries.filter(({ message }) => ids.has(message.id));
      // A PDF may have come just before a compaction, and so have no count of its own.
      return { tokens: part.some(({ message }) => holdsPdf(message)) ? Infinity : sum(part), visible: sum(part, 'visible') };
    }),
  };

  function measure(session, { nodes } = ctx.get('tokenMeter').measure(session)) {
    const entries = entriesOf(session).map((entry, index) => ({ ...entry, visible: nodes[index].tokens }));
    const total = weigh(entries, estimatedTokens(JSON.stringify(session.requestHeader().tools ?? [])));
    const splitAt = (keep) => split(entries, keep, ({ seq }) => toolPairingBalancedBefore(session, seq));
    return { entries, total, splitAt };
  }

  /** For the model of the session's last request, if that is on the plan. */
  function limitsOf(session, { config }) {
    const { provider, model } = session.requestHeader()?.config ?? {};
    if (provider !== contract.route) return undefined;
    const policy = { ...config, ...config.modelPolicies.find((each) => each.provider === provider && each.model === model) };
    const window = adapter.knownModels.get(model)?.context?.contextWindow ?? Infinity;
    const budget = adapter.state.budgets?.[model] || Infinity;
    // DSH gives up on a context whose recent part does not fit beside its headroom.
    const room = window - policy.headroomTokens;
    const fits = room > (policy.retainTokens ?? window * policy.retainRatio);
    const threshold = Math.min(budget, window * policy.thresholdRatio, fits ? room : Infinity);
    const keep = (most) => Math.min(policy.retainTokens ?? Math.min(window, budget, most) * policy.retainRatio, most / 2);
    return { model, window, threshold, keep };
  }

  async function compact(agent, { part }, { model, threshold }, total, signal) {
    const { session } = agent;
    compacting.add(session);
    try {
      await steps.get(session).engine.compactRegion(part[0].seq, part.at(-1).seq, agent, signal);
      backoffs.delete(session);
      return true;
    } catch {
      // DSH's log has the cause, and the guard judges whether the turn can go on.
      const gap = 2 * backoffs.get(session)?.gap || BACKOFF * Math.min(threshold, total);
      if (!signal.aborted) backoffs.set(session, { model, gap, until: total + gap });
      steps.get(session).failedOn = model;
      return false;
    } finally {
      compacting.delete(session);
    }
  }

  /** The arguments of `compact`, if a summary is due before the next step. */
  function due(session, limits) {
    const { threshold, model } = limits;
    const listed = Object.keys(adapter.state.budgets ?? {});
    // A retired model cannot write it. The step goes to another, or says so itself.
    if (listed.length > 0 && !listed.includes(model)) return undefined;
    const meter = ctx.get('tokenMeter').measure(session);
    if (meter.totalTokens < threshold || hasLeft(session, model)) return undefined;
    const { total, splitAt } = measure(session, meter);
    // DSH's meter stays too high after a compaction, until the next reply.
    if (total <= WELL_BELOW * threshold) return undefined;
    const backoff = backoffs.get(session);
    if (backoff?.model === model && total < backoff.until) return undefined;
    const choice = splitAt(limits.keep(threshold));
    const makesRoom = total - choice.gain <= WELL_BELOW * threshold || choice.gain >= choice.kept;
    return choice.gain >= MIN_GAIN_TOKENS && makesRoom ? [choice, limits, total] : undefined;
  }

  async function declined(session, next) {
    declining.add(session);
    try {
      return await next();
    } finally {
      declining.delete(session);
    }
  }

  ctx.on('agent/pre-step', async ({ agent, messages, signal }, next) => {
    const { session } = agent;
    const engine = safely(() => automaticEngine(ctx, agent));
    steps.set(session, { engine });
    if (!engine || signal.aborted || session.requestHeader()?.config.provider !== contract.route) return next();
    await adapter.bridge.started(signal);
    const limits = safely(() => limitsOf(session, engine));
    const plan = limits && safely(() => due(session, limits));
    if (plan) {
      // DSH has taken the messages from its queue, and stores them only after this.
      const requeue = () => safely(() => messages.filter(isFromUser).reverse().forEach((each) => agent.inbox.prepend('next-step', each)));
      signal.addEventListener('abort', requeue);
      if (await compact(agent, ...plan, signal)) safely(() => prune(ctx, agent));
      signal.removeEventListener('abort', requeue);
    }
    return limits ? declined(session, next) : next();
  }, { prepend: true });

  /** After an overflow, the first of these that is left: `{plan}`, `{withoutMedia}` or `{entry}`. */
  function remedy(session, step, limits) {
    const { entries, total, splitAt } = measure(session);
    const recent = unanswered(entries);
    const largest = recent.toSorted((a, b) => b.visible - a.visible)[0];
    // DSH counts characters, which is far too little for Chinese.
    if (largest && estimatedTokens(textOf(largest.message)) > limits.window) return { entry: largest };
    // The size of a new PDF is not known, so all the room that there is is made at once.
    const keeps = recent.some(({ message }) => holdsPdf(message)) ? [] : [limits.keep(Math.min(total, limits.threshold))];
    const newest = entries.findLastIndex(({ message }) => message.role === 'assistant' || isFromUser(message));
    const choices = [...keeps, sum(entries.slice(Math.max(0, newest))) - 1].map(splitAt);
    const choice = choices.find(({ gain, part }) => gain >= MIN_GAIN_TOKENS || part.some(({ message }) => holdsPdf(message)));
    if (choice) return { plan: [choice, limits, total] };
    const hasMedia = entries.some(({ message }) => holdsPdf(message) || contentHasImage(message.content));
    if (hasMedia && !step.exhausted) return { withoutMedia: true };
    return largest?.visible >= MIN_GAIN_TOKENS ? { entry: largest } : {};
  }

  ctx.on('agent/request-error', async ({ agent, failure, signal }, next) => {
    const { session } = agent;
    const step = steps.get(session);
    const limits = overflows(failure) && !signal.aborted && step?.engine && safely(() => limitsOf(session, step.engine));
    const { plan, withoutMedia, entry } = (limits && safely(() => remedy(session, step, limits))) || {};
    if (plan && step.failedOn !== limits.model && await compact(agent, ...plan, signal)) return RETRY;
    if (withoutMedia) {
      step.exhausted = true;
      return RETRY;
    }
    if (entry && adapter.withdraw?.(session, entry, tr('It is too large for this model.'))) {
      if (isFromUser(entry.message)) throw failed('MESSAGE_TOO_LARGE');
      return RETRY;
    }
    return limits ? declined(session, next) : next();
  }, { prepend: true });

  extend(({ sessionId, purpose }) => {
    const step = purpose === undefined && steps.get(ctx.get('sessions').get(sessionId));
    return step && { fields: { mayCompact: Boolean(step.engine) && !step.exhausted } };
  });

  ctx.on('session/event', (session, { type, data }) => {
    // The user has been told to try again.
    if (type === 'turn/end' && data.reason?.kind === 'error') backoffs.delete(session);
  });
}

/** Whether the user has chosen another model since the last request. The old one may be out of reach. */
function hasLeft(session, model) {
  const chosen = lastEvent(session, ({ type }) => type === 'model/selection' || type === 'request/header');
  return chosen?.type === 'model/selection' && (chosen.data.provider !== contract.route || chosen.data.model !== model);
}

/**
 * DSH shortens long tool results whenever it compacts, if the preset has a pruner. Just after a checkpoint that
 * costs no cache. A result that the model has yet to read stays whole.
 */
function prune(ctx, agent) {
  const pruner = serviceOf(ctx, agent, 'toolResultPruner');
  const entries = entriesOf(agent.session);
  const unread = unanswered(entries);
  for (const entry of entries.filter((each) => each.event.type === 'tool/result' && !unread.includes(each))) {
    const content = pruner?.pruneContent?.(entry.message.content);
    if (content) replace(ctx, agent.session, entry, { content });
  }
}

function serviceOf(ctx, agent, name) {
  return ctx.get('agentPresets')?.serviceFor(agent, name) ?? ctx.get(name);
}

/** DSH's own backend, or the bundle's. Any other has its own ideas of when to compact. */
function automaticEngine(ctx, agent) {
  const engine = serviceOf(ctx, agent, 'compaction');
  return engine?.config?.auto && engine.config.thresholdRatio && engine.compactRegion ? engine : undefined;
}
