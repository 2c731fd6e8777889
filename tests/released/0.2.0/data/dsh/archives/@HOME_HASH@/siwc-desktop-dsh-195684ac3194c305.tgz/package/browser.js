// The routes of client.js. DSH lets only its own signed-in pages reach them. Without a web server there are none.
import { readFileSync } from 'node:fs';
import { LlmError } from './host.js';
import { desktopEnvironment } from './launch.js';
import { tr } from './texts.js';

const MAX_BODY_LENGTH = 64 << 10;
const headers = { 'cache-control': 'no-store' };

export function apply(ctx, { bridge }, { safely }) {
  const style = readFileSync(new URL('./client.css', import.meta.url), 'utf8');

  async function card(request) {
    const body = await request.text();
    if (body.length > MAX_BODY_LENGTH) return new Response(null, { status: 413 });
    const { language, action, failure } = JSON.parse(body);
    const on = safely(() => {
      if (failure) throw new Error(`In DSH's page: ${failure}`);
      return true;
    });
    if (!on) return new Response(null, { status: 410 });
    try {
      await bridge.require('drawsCard', request.signal);
      const ask = JSON.stringify({ language, action, desktop: desktopEnvironment(ctx) });
      const [answer] = await Array.fromAsync(bridge.call({ type: 'card' }, request.signal, ask));
      return Response.json(answer, { headers });
    } catch (error) {
      if (!(error instanceof LlmError)) throw error;
      return Response.json(action ? { problem: error.message } : { view: unavailable(error) }, { headers });
    }
  }

  ctx.inject(['connection'], (web) => safely(() => {
    const route = (path, method, fetch) =>
      web.connection.fetch.register({ path, methods: [method], requestBody: 'buffered', fetch });
    route('/api/siwc/card', 'POST', card);
    route('/api/siwc/style', 'GET', async () => new Response(style, { headers }));
  }));
}

// Chat reports its own errors and may still work, so nothing is claimed beside the picker.
function unavailable({ message }) {
  const buttons = [{ label: tr('Try again') }];
  const row = { id: 'status', tone: 'error', title: tr('The account cannot be shown'), text: message, buttons };
  return { title: tr('ChatGPT plan'), close: tr('Close'), sections: [{ rows: [row] }] };
}
