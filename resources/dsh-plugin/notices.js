// Writes into a session what a request goes without, so that the user, the model and a later bridge all know.
// It also lets a model that has only written a progress note go on.
import { contentHasImage, createUserMessage, isAgentLoopRequest } from '@deepseek-ai/dsh-llm';
import { contract } from './contract.js';
import { entriesOf, isFromUser, notice, replace, unanswered } from './messages.js';
import { sentences, tr, wordsOf } from './texts.js';

const MAX_PROGRESS_NOTES = 3;
const LINES_SHOWN = 4;

export function apply(ctx, adapter, { extend, intercept, safely }) {
  /** The sessions whose last reply is a progress note, and how often in a row each has been told to go on. */
  const [noted, toldToGoOn] = [new WeakSet(), new WeakMap()];
  /** For each session: notices that wait for a step, because nothing may be written during a summary. */
  const pending = new WeakMap();
  const tellLater = (session, text, source) => pending.set(session, new Map(pending.get(session)).set(text, source));

  // DSH's page folds a turn's notices away, so the latest ones also stand above the composer.
  function show({ id }, text) {
    const lines = new Set([...adapter.leftOut.get(id) ?? [], ...text.split('\n')]);
    adapter.leftOut.set(id, [...lines].slice(-LINES_SHOWN));
    adapter.onChange();
  }

  function tell(session, text, source) {
    session.append('user/message', createUserMessage(notice(text, source)), { surfaceOp: 'append' });
    show(session, text);
  }

  /** Takes a message or a tool's result out of later requests. `reason` is a sentence. */
  adapter.withdraw = (session, entry, reason) => safely(() => {
    const subject = entry.message.role === 'tool' ? tr("A tool's result is left out.") : tr('A message is left out.');
    const text = sentences(subject, reason);
    replace(ctx, session, entry, createUserMessage(notice(text, { withdrawn: true })));
    show(session, text);
    return true;
  });

  function takeFinish(session, { leftOut, unfinished }) {
    if (unfinished) noted.add(session);
    else toldToGoOn.delete(session);
    for (const [text, source] of pending.get(session) ?? []) tell(session, text, source);
    pending.delete(session);
    if (leftOut) tell(session, leftOut.text, { leftOut: leftOut.record });
  }

  extend((options) => {
    const session = ctx.get('sessions').get(options.sessionId);
    return session && {
      fields: { takesNotices: true },
      observe(items) {
        if (items.at(-1)?.type !== 'finish') return;
        const { leftOut, unfinished, ...finish } = items.pop();
        items.push(finish);
        if (options.purpose === undefined) safely(() => takeFinish(session, { leftOut, unfinished }));
        else if (leftOut) tellLater(session, sentences(tr('In the summary:'), leftOut.text));
      },
    };
  });

  // DSH itself puts a text in each image's place for such a model, and tells nobody.
  intercept((options) => {
    const { model, messages } = options;
    const isTextOnly = adapter.knownModels.get(model)?.inputModalities.includes('image') === false;
    if (!isTextOnly || !isAgentLoopRequest(options)) return undefined;
    // Once for each stretch on this model.
    const told = messages.findLastIndex(({ source }) => source?.textOnly === model);
    const isSameStretch = messages.slice(told + 1).every(({ role, source }) => role !== 'assistant' || source.model === model);
    if (messages.slice(isSameStretch ? told + 1 : 0).some(({ content }) => contentHasImage(content))) {
      const text = sentences(tr('The images are left out.'), tr('This model takes only text.'));
      tellLater(ctx.get('sessions').get(options.sessionId), text, { textOnly: model });
    }
    return undefined;
  });

  ctx.on('session/event', (session, { type }) => safely(() => {
    if (type === 'step/start') noted.delete(session);
    else if (type === 'turn/start') toldToGoOn.delete(session);
    else if (type === 'image/offload' && session.requestHeader()?.config.provider === contract.route) {
      tellLater(session, sentences(tr('The oldest images are left out.'), wordsOf('IMAGE_OFFLOAD_REQUIRED')[0]));
    }
  }));

  // The refusal is respected: the turn ends, and what was declined is never sent again.
  ctx.on('agent/request-error', ({ agent: { session }, provider, failure }, next) => {
    if (provider === contract.route && failure.code === 'CONTENT_REFUSED') {
      safely(() => {
        for (const entry of declined(entriesOf(session))) adapter.withdraw(session, entry, wordsOf('CONTENT_REFUSED')[0]);
      });
    }
    return next();
  });

  ctx.on('agent/turn-stopping', ({ agent }) => safely(() => {
    const count = toldToGoOn.get(agent.session) ?? 0;
    if (noted.delete(agent.session) && count < MAX_PROGRESS_NOTES) {
      toldToGoOn.set(agent.session, count + 1);
      agent.steer(createUserMessage(notice(tr('The last reply was a progress note. Go on with the task.'))));
    }
  }));
}

/** What is new since the last reply. A turn that was stopped may have left an earlier message, which gets one more try. */
function declined(entries) {
  const all = unanswered(entries);
  // The others are DSH's own context, such as the project's instructions.
  const likely = all.filter(({ message }) => message.role === 'tool' || isFromUser(message));
  const lastReply = entries.findLastIndex(({ message }) => message.role === 'assistant');
  const isFirstRefusal = !entries.slice(lastReply + 1).some(({ message }) => message.source?.withdrawn);
  if (isFirstRefusal && likely.length > 0 && isFromUser(likely.at(-1).message)) return likely.slice(-1);
  return likely.length > 0 ? likely : all;
}
