// Tells the bridge what each session on the plan is doing, and starts one again when the user asks.
import { createUserMessage } from '@deepseek-ai/dsh-llm';
import { contract } from './contract.js';
import { resumeGoal } from './goals.js';
import { OUR_CODE } from './host.js';
import { lastEvent, notice } from './messages.js';
import { rootOf } from './sessions.js';
import { tr } from './texts.js';

/** A turn that starts this soon after another, as a goal's next round does, is part of the same run. */
const SAME_RUN_MS = 2000;
const STOPPED = { 'max-tokens': 'RESPONSE_INCOMPLETE', blocked: 'TASK_BLOCKED' };

export function apply(ctx, adapter, { safely, extend, report, obey }) {
  /** By session: `{model, title, since, ending, asks, waits, children, isBlocked, told}`. `ending` is unset while its turn is open. */
  const tasks = new WeakMap();
  const inTurn = new WeakSet();
  /** By session, from an order until its turn's first call: how to answer the order. */
  const ordered = new WeakMap();
  const edit = ({ id }, fields) => adapter.bridge.tell({ type: 'task-edit', id, ...fields });
  const sessionOf = (id) => ctx.get('sessions').get(id);
  const parentOf = ({ header }) => (header.origin === 'subagent' ? header.parentSession : undefined);

  function stateOf({ ending, asks, waits, children, isBlocked }) {
    // A turn can complete while its subagents work, and their end starts another.
    if (ending?.state === 'done' && children.size > 0) return { state: 'running' };
    if (ending?.state === 'done' && isBlocked) return { state: 'stopped', code: 'TASK_GOAL_BLOCKED' };
    if (ending) return ending;
    if (asks > 0) return { state: 'needs-you' };
    return { state: waits ? 'waiting' : 'running' };
  }

  function change(session, changes) {
    const task = session && tasks.get(session);
    if (!task) return;
    const { state, code } = stateOf(Object.assign(task, changes));
    const { id, header } = session;
    const { model, title, since, continued, told } = task;
    const at = told?.state === state && told.since === since ? told.at : Date.now();
    const news = { type: 'task', id, parent: parentOf(session), title: String(title ?? ''), folder: header.cwd, model, state, code, since, at, continued };
    if (JSON.stringify(news) === JSON.stringify(told)) return;
    task.told = news;
    task.isOpen = state !== 'done' && state !== 'stopped';
    // Not part of the comparison: it names the last reply, and so differs at each step.
    adapter.bridge.task({ ...news, root: rootOf(ctx, id) }, task.isOpen);
    const parent = news.parent && sessionOf(news.parent);
    tasks.get(parent)?.children[task.isOpen ? 'add' : 'delete'](id);
    change(parent);
  }

  // A subagent has a label instead, and a session that began with /goal has neither.
  function titleOf(session) {
    if (parentOf(session)) return lastEvent(session, ({ type }) => type === 'subagent/descriptor')?.data.label;
    const agent = ctx.get('agents').get(session.id);
    return lastEvent(session, ({ type }) => type === 'session/title')?.data.title ?? (agent && ctx.get('goals')?.get(agent)?.objective);
  }

  /** DSH names no provider when a turn starts, so a turn is ours from its first call. */
  function begin(session, model) {
    if (!tasks.has(session)) tasks.set(session, { asks: 0, children: new Set(), title: titleOf(session) });
    const { isOpen, told, since, continued } = tasks.get(session);
    const goesOn = isOpen || (told?.state === 'done' && Date.now() - told.at < SAME_RUN_MS);
    const run = goesOn ? { since, continued } : { since: Date.now(), continued: ordered.has(session), isBlocked: false };
    change(session, { model, ending: undefined, ...run });
    answer(session);
  }

  function answer(session, code) {
    const { resolve, reject } = ordered.get(session) ?? {};
    ordered.delete(session);
    if (code) reject?.({ code });
    else resolve?.();
  }

  function end(session, reason) {
    const { ending, isOpen } = tasks.get(session) ?? {};
    // An archived session's turn ends before any call.
    answer(session, reason.kind);
    if (isOpen && !ending) change(session, { ending: endingOf(reason), asks: 0, waits: false });
    else if (!isOpen && reason.kind === 'completed' && hasUsedThePlan(session)) {
      tasks.delete(session);
      edit(session, { left: true });
    }
  }

  const ask = (session, more) => change(session, { asks: Math.max(0, tasks.get(session)?.asks + more) });

  ctx.on('agent/request', async ({ agent }, next) => {
    const request = await next();
    safely(() => (request.provider === contract.route ? begin(agent.session, request.model) : answer(agent.session)));
    return request;
  });

  extend(({ sessionId, purpose, model }) => {
    const session = purpose !== 'session-title' && sessionOf(sessionId);
    if (!session) return undefined;
    // A summary may come before the turn's first step.
    if (purpose === 'compaction' && inTurn.has(session) && !tasks.get(session)?.isOpen) begin(session, model);
    return {
      fields: { unasked: purpose === undefined && wokeByItself(session) },
      observe: ([first]) => first?.type === 'block-start' && tasks.get(session)?.waits && safely(() => change(session, { waits: false })),
    };
  });

  adapter.bridge.onRetry = (sessionId, delayMs, purpose) => safely(() => {
    if (purpose === undefined || purpose.startsWith('compaction')) change(sessionOf(sessionId), { waits: delayMs !== undefined });
  });

  ctx.on('goal/changed', ({ agent, change: { goal } }) => safely(() => change(agent.session, { isBlocked: goal?.phase === 'blocked' })));

  ctx.on('user-questions/request', async ({ agent }, next) => {
    safely(() => ask(agent?.session, 1));
    try {
      return await next();
    } finally {
      safely(() => ask(agent?.session, -1));
    }
  }, { prepend: true });

  ctx.on('session/event', (session, { type, data }) => safely(() => {
    if (type === 'turn/start') inTurn.add(session);
    else if (type === 'turn/end') {
      inTurn.delete(session);
      end(session, data.reason);
    } else if (type === 'approval/asked') ask(session, 1);
    else if (type === 'approval/decided') ask(session, -1);
    else if (type === 'model/selection' && data.provider !== contract.route) edit(session, { leaving: true });
    else if (type === 'session/title' && !parentOf(session)) {
      if (tasks.get(session)?.isOpen) change(session, { title: data.title });
      else if (hasUsedThePlan(session)) {
        Object.assign(tasks.get(session) ?? {}, { title: data.title });
        edit(session, { title: String(data.title) });
      }
    }
  }));

  ctx.inject(['sessionController'], (web) => safely(() => obey('continue', async ({ task }) => {
    const { agent, error } = await web.sessionController.resolveAgent(task);
    if (error) throw error;
    if (agent.status === 'running') return;
    // Stop pauses a goal in its round. One that the user paused at another time stays so.
    const phases = wasStoppedInAGoal(agent.session) ? ['active', 'paused'] : ['active'];
    const begun = Promise.withResolvers();
    answer(agent.session);
    ordered.set(agent.session, begun);
    agent.steer(createUserMessage(notice(tr('The task was interrupted, and the user asks you to go on with it.'), { ordered: true })));
    await begun.promise;
    resumeGoal(ctx, agent, phases);
  })));
  ctx.inject(['webServer'], (web) => safely(() => report({ port: web.webServer.port || undefined })));
}

const hasUsedThePlan = (session) =>
  lastEvent(session, ({ type, data }) => type === 'request/header' && data.header.config.provider === contract.route);

/** Whether the limit ended its last turn, and nobody has asked it to go on since. */
function wokeByItself(session) {
  const asks = ({ kind, ordered }) => kind === 'user' || kind === 'goal' || ordered;
  const last = lastEvent(session, ({ type, data }) =>
    type === 'turn/end' || type === 'assistant/message' || (type === 'user/message' && asks(data.source ?? {})));
  return last?.type === 'turn/end' && last.data.reason.error?.code === 'USAGE_LIMIT_REACHED';
}

function wasStoppedInAGoal(session) {
  const last = lastEvent(session, ({ type, data }) =>
    type === 'turn/start' || (type === 'user/message' && data.source?.kind === 'goal' && data.source.round > 0));
  return last?.type === 'user/message' && lastEvent(session, ({ type }) => type === 'turn/end')?.data.reason.kind === 'aborted';
}

function endingOf({ kind, error, reason }) {
  if (kind === 'completed') return { state: 'done' };
  if (kind === 'error') return { state: 'stopped', code: OUR_CODE.exec(error?.message)?.[1] ?? String(error?.code ?? 'UNKNOWN') };
  if (kind === 'aborted') return { state: 'stopped', code: reason?.kind === 'disposed' ? 'TASK_INTERRUPTED' : undefined };
  return { state: 'stopped', code: STOPPED[kind] ?? 'TASK_INTERRUPTED' };
}
