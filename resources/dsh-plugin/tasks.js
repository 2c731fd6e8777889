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
  /** By session: `{model, title, since, ending, asks, waits, children, told}`. `ending` is unset while its turn is open. */
  const tasks = new WeakMap();
  const [inTurn, ordered] = [new WeakSet(), new WeakSet()];
  const sessionOf = (id) => ctx.get('sessions').get(id);
  const parentOf = ({ header }) => (header.origin === 'subagent' ? header.parentSession : undefined);

  function stateOf({ ending, asks, waits, children }) {
    // A turn can complete while its subagents work, and their end starts another.
    if (ending) return ending.state === 'done' && children.size > 0 ? { state: 'running' } : ending;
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
    const news = { type: 'task', id, root: rootOf(ctx, id), parent: parentOf(session), title, folder: header.cwd, model, state, code, since, at, continued };
    if (JSON.stringify(news) === JSON.stringify(told)) return;
    task.told = news;
    task.isOpen = state !== 'done' && state !== 'stopped';
    adapter.bridge.task(news, task.isOpen);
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
    const run = goesOn ? { since, continued } : { since: Date.now(), continued: ordered.delete(session) };
    change(session, { model, ending: undefined, ...run });
  }

  function end(session, reason) {
    if (tasks.has(session) && !tasks.get(session).ending) change(session, { ending: endingOf(reason), asks: 0, waits: false });
    else if (reason.kind === 'completed' && hasUsedThePlan(session)) {
      tasks.delete(session);
      adapter.bridge.editTask({ id: session.id, left: true });
    }
  }

  const ask = (session, more) => change(session, { asks: Math.max(0, tasks.get(session)?.asks + more) });

  ctx.on('agent/request', async ({ agent }, next) => {
    const request = await next();
    if (request.provider === contract.route) safely(() => begin(agent.session, request.model));
    return request;
  });

  extend(({ sessionId, purpose, model }) => {
    const session = purpose !== 'session-title' && sessionOf(sessionId);
    if (!session) return undefined;
    // A summary may come before the turn's first step.
    if (purpose === 'compaction' && inTurn.has(session) && !tasks.get(session)?.isOpen) begin(session, model);
    return { observe: ([first]) => first?.type === 'block-start' && tasks.get(session)?.waits && safely(() => change(session, { waits: false })) };
  });

  adapter.bridge.onRetry = (sessionId, delayMs, purpose) => safely(() => {
    if (purpose === undefined || purpose.startsWith('compaction')) change(sessionOf(sessionId), { waits: delayMs !== undefined });
  });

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
    else if (type === 'session/title' && !parentOf(session)) {
      if (tasks.get(session)?.isOpen) change(session, { title: data.title });
      else if (hasUsedThePlan(session)) {
        Object.assign(tasks.get(session) ?? {}, { title: data.title });
        adapter.bridge.editTask({ id: session.id, title: data.title });
      }
    }
  }));

  ctx.inject(['sessionController'], (web) => safely(() => obey('continue', async ({ task }) => {
    const { agent, error } = await web.sessionController.resolveAgent(task);
    if (error) throw error;
    if (agent.status === 'running') return;
    // Stop pauses a goal. One that the user paused at another time stays so.
    const wasStopped = lastEvent(agent.session, ({ type }) => type === 'turn/end')?.data.reason.kind === 'aborted';
    ordered.add(agent.session);
    agent.steer(createUserMessage(notice(tr('The task was interrupted, and the user asks you to go on with it.'))));
    resumeGoal(ctx, agent, wasStopped ? ['active', 'paused'] : ['active']);
  })));
  ctx.inject(['webServer'], (web) => safely(() => report({ port: web.webServer.port || undefined })));
}

const hasUsedThePlan = (session) =>
  lastEvent(session, ({ type, data }) => type === 'request/header' && data.header.config.provider === contract.route);

function endingOf({ kind, error, reason }) {
  if (kind === 'completed') return { state: 'done' };
  if (kind === 'error') return { state: 'stopped', code: OUR_CODE.exec(error?.message)?.[1] ?? String(error?.code ?? 'UNKNOWN') };
  if (kind === 'aborted') return { state: 'stopped', code: reason?.kind === 'disposed' ? 'TASK_INTERRUPTED' : undefined };
  return { state: 'stopped', code: STOPPED[kind] ?? 'TASK_INTERRUPTED' };
}
