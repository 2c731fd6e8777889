// The routes of client.js. DSH lets only its own signed-in pages reach them. Without a web server there are none.
import { readFileSync } from 'node:fs';
import { contract } from './contract.js';
import { LlmError } from './host.js';
import { desktopEnvironment } from './launch.js';
import { rootOf, savedRootOf } from './sessions.js';
import { sentences, tr, usePageLanguage } from './texts.js';

const MAX_BODY_LENGTH = 64 << 10;
const MAX_SAVED_ROOTS = 100;
const headers = { 'cache-control': 'no-store' };

export function apply(ctx, { bridge, banners, leftOut, onChange }, { safely, report }) {
  const style = readFileSync(new URL('./client.css', import.meta.url), 'utf8');
  const savedRoots = new Map();
  let spoken;

  async function card(request) {
    const body = await request.text();
    if (body.length > MAX_BODY_LENGTH) return new Response(null, { status: 413 });
    const { language, greets, action, failure, session: open } = JSON.parse(body);
    const on = safely(() => {
      if (failure) {
        report({ page: undefined });
        throw new Error(`In DSH's page: ${failure}`);
      }
      // Errors in the chat follow the page too.
      if (typeof language === 'string' && language !== spoken) {
        usePageLanguage((spoken = language));
        report({ page: { language } });
        // The picker keeps its error in the old language until it lists the models again. Only a page that has just
        // opened or changed its language asks for that, or pages in two languages would wake each other for ever.
        if (greets) onChange();
      }
      return true;
    });
    if (!on) return new Response(null, { status: 410 });
    const dismisses = action?.type === 'DismissLeftOut';
    if (dismisses && leftOut.delete(action.sessionId)) onChange();
    const session = { id: open?.id, root: open?.id && await rootFor(open.id), onPlan: (open?.provider ?? defaultProvider()) === contract.route };
    if (action?.type === 'UseModel') {
      try {
        await useModel(session.id, action.text);
        session.onPlan = true;
      } catch (error) {
        return Response.json({ problem: sentences(tr('DSH did not take the model.'), error.message) }, { headers });
      }
    }
    let answer;
    try {
      const ask = JSON.stringify({ language, session, action: dismisses ? undefined : action, desktop: desktopEnvironment(ctx) });
      [answer] = await Array.fromAsync(bridge.call({ type: 'card' }, request.signal, ask));
    } catch (error) {
      if (!(error instanceof LlmError)) throw error;
      answer = action ? { problem: error.message } : { view: unavailable(error) };
    }
    if (answer.view) answer.view.sessions = sessionRows();
    return Response.json(answer, { headers });
  }

  /** A log does not change while its session is not loaded, so it is read once. */
  function rootFor(id) {
    if (ctx.get('sessions')?.get(id)) {
      savedRoots.delete(id);
      return rootOf(ctx, id);
    }
    if (savedRoots.size >= MAX_SAVED_ROOTS) savedRoots.clear();
    if (!savedRoots.has(id)) {
      savedRoots.set(id, savedRootOf(ctx, id).catch(() => {
        // DSH cannot continue it either. The bridge may still have a record of its account.
        savedRoots.delete(id);
        return { id };
      }));
    }
    return savedRoots.get(id);
  }

  const defaultProvider = () => ctx.get('agentDefaultModel')?.currentSelection().provider;

  /** As DSH's picker does it, which also saves the default. Before the first workspace there is no session. */
  function useModel(sessionId, model) {
    const selection = { provider: contract.route, model };
    return sessionId
      ? ctx.get('sessionController').selectModel({ sessionId, ...selection })
      : ctx.get('agentDefaultModel').saveSelection(selection);
  }

  /** By session ID. A subagent's rows also show in the sessions that wait for it. */
  function sessionRows() {
    const rows = new Map();
    const add = (id, row) => {
      rows.set(id, new Map(rows.get(id)).set(row.id, row));
      const { origin, parentSession } = ctx.get('sessions')?.get(id)?.header ?? {};
      if (origin === 'subagent') add(parentSession, row);
    };
    for (const [sessionId, lines] of leftOut) {
      const buttons = [{ label: tr('Dismiss'), action: { type: 'DismissLeftOut', sessionId } }];
      add(sessionId, { id: 'left-out', tone: 'warning', title: tr('The model does not get everything'), text: lines.join('\n'), buttons });
    }
    for (const [sessionId, row] of banners) add(sessionId, row);
    return Object.fromEntries([...rows].map(([id, own]) => [id, [...own.values()]]));
  }

  ctx.inject(['connection'], (web) => safely(() => {
    const route = (path, method, fetch) =>
      web.connection.fetch.register({ path, methods: [method], requestBody: 'buffered', fetch });
    route('/api/siwc/card', 'POST', card);
    route('/api/siwc/style', 'GET', async () => new Response(style, { headers }));
    report({ page: { language: spoken } });
  }));
}

// Chat reports its own errors and may still work, so nothing is claimed beside the picker.
function unavailable({ message }) {
  const buttons = [{ label: tr('Try again') }];
  const row = { id: 'status', tone: 'error', title: tr('The account cannot be shown'), text: message, buttons };
  return { title: tr('ChatGPT plan'), close: tr('Close'), sections: [{ rows: [row] }] };
}
