// Commands with which a test acts as another plugin inside DSH. Each takes JSON and answers with JSON.
import { evaluatePluginCompatibility } from '@deepseek-ai/dsh-app-boot';

export const inject = ['llm', 'commands'];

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
  command('add-controls', (added, agent) => Boolean(controls.set(agent, added)));
  command('accepted-by', ({ manifest, versions }) =>
    versions.filter((version) => !evaluatePluginCompatibility(manifest, {}, version)));
  ctx.on('agent/request', async ({ agent }, next) => ({ ...await next(), ...controls.get(agent) }));
}
