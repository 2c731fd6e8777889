// Commands with which a test acts as another plugin inside DSH. Each takes JSON and answers with JSON.
import { evaluatePluginCompatibility } from '@deepseek-ai/dsh-app-boot';

export const inject = ['llm', 'commands', 'tools'];

export function apply(ctx) {
  const command = (name, answer) => ctx.commands.register({
    name,
    description: name,
    input: { hint: 'JSON' },
    handler: async ({ rawInput, agent }) =>
      ({ kind: 'success', text: JSON.stringify(await answer(JSON.parse(rawInput), agent)) }),
  });
  const controls = new WeakMap();

  command('side-call', (options) => Array.fromAsync(ctx.llm.stream(options)));
  command('price', ({ provider, model, images }) => ctx.llm.imageRequestPricing(provider, model).priceImages(images));
  command('reuse-message', async ({ texts, freeze, ...options }) => {
    const message = { role: 'user', content: [{ type: 'text' }] };
    if (freeze) Object.freeze(Object.freeze(message).content);
    for (const text of texts) {
      message.content[0].text = text;
      await Array.fromAsync(ctx.llm.stream({ ...options, messages: [message] }));
    }
    return true;
  });
  command('archive', (_, { id }) => ctx.get('workspaceRegistry').archiveSession(id).then(() => true));
  command('add-controls', (added, agent) => Boolean(controls.set(agent, added)));
  let removals = [];
  command('set-tools', (names) => {
    removals.forEach((remove) => remove());
    const rest = { parameters: { type: 'object' }, output: { schema: { type: 'string' }, render: () => [] }, execute: async () => '' };
    removals = names.map((name) => ctx.tools.register({ name, description: name, ...rest }));
    return true;
  });
  command('accepted-by', ({ manifest, versions }) =>
    versions.filter((version) => !evaluatePluginCompatibility(manifest, {}, version)));
  ctx.on('agent/request', async ({ agent }, next) => ({ ...await next(), ...controls.get(agent) }));
}
