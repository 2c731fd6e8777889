// Says which session a call belongs to, so that the bridge can keep it on its account. Chat needs this, so it is not optional.
import { contract } from './contract.js';
import { lastEvent } from './messages.js';
import { inputOf } from './sizes.js';

/** A request's `root`: the session itself, or for a subagent the one at the top. */
export function rootOf(ctx, sessionId, sessions = ctx.get('sessions')) {
  let id = sessionId;
  let session = sessions?.get(id);
  while (session?.header.origin === 'subagent' && session.header.parentSession && id === session.id) {
    id = session.header.parentSession;
    session = sessions.get(id) ?? session;
  }
  if (!session) return { id };
  const { cwd, parentSession, createdAt } = session.header;
  const reply = lastReply(session);
  // A fork with a reply of its own has an account of its own.
  const inherits = id === session.id && !(reply?.repliedAt > createdAt);
  return { id, folder: cwd, forkOf: inherits ? parentSession : undefined, ...reply };
}

/** Like `rootOf`, also for a session that a page shows and DSH has not loaded. That reads its whole log. */
export async function savedRootOf(ctx, sessionId) {
  const sessions = new Map();
  for (let id = sessionId; id && !sessions.has(id);) {
    const { meta: header, events } = await ctx.get('sessionController').inspect(id);
    sessions.set(id, { id, header, seq: events.length, eventAt: (seq) => events[seq] });
    id = header.origin === 'subagent' && header.parentSession;
  }
  return rootOf(ctx, sessionId, sessions);
}

/** The fields that tell the bridge who calls. Use it as the call begins: only then does DSH know its initiator. */
export function callerOf(ctx, sessionId) {
  const taskId = sessionId ?? ctx.get('agents')?.currentInitiator?.()?.id;
  return taskId === undefined ? {} : { taskId, root: rootOf(ctx, taskId), seededBy: seededBy(ctx, sessionId) };
}

/** For a subagent that began with a copy of its parent's history: the session whose cache holds that. */
function seededBy(ctx, sessionId) {
  const { origin, isSeeded, parentSession } = ctx.get('sessions')?.get(sessionId)?.header ?? {};
  return origin === 'subagent' && isSeeded ? seededBy(ctx, parentSession) ?? parentSession : undefined;
}

/** The account of a session from before accounts were recorded. The log has it, even if a checkpoint replaced it. */
function lastReply(session) {
  const isOurs = ({ source }) => source?.provider === contract.route && source.replayState?.response;
  const event = lastEvent(session, ({ type, data }) => type === 'assistant/message' && isOurs(data.message));
  if (!event) return undefined;
  const { message: { source: { model, replayState } }, usage } = event.data;
  const repliedTokens = usage && inputOf(usage);
  return { replied: { model, replayState: { response: replayState.response } }, repliedAt: event.time, repliedTokens };
}
