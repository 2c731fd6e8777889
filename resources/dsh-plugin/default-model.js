// Changes the default model that DSH has saved in the profile's patch file, when the window or a command asks.
import { contract } from './contract.js';

const ROW = 'agent-default-model';

export function apply(ctx, _adapter, { safely, obey }) {
  ctx.inject(['agentDefaultModel', 'configEditor'], (scope) => safely(() => {
    const { agentDefaultModel, configEditor } = scope;
    const save = (model) => agentDefaultModel.saveSelection({ provider: contract.route, model });
    const clear = () => configEditor.edit(configEditor.entries().find(({ options }) => options.id === ROW), (_, inherited) => inherited);
    obey('default-model', ({ model }) => outsideReload(ctx, () => (model ? save(model) : clear())));
  }));
}

// A plugin that is loaded while DSH runs keeps that reload's async context in all its callbacks, and DSH then refuses
// to save: "HMR transactions cannot be nested". Only `executing` leads out of it. See `runExclusive` in
// https://www.npmjs.com/package/@deepseek-ai/dsh-hmr
function outsideReload(ctx, work) {
  const executing = ctx.get('hmr')?.executing;
  return executing?.run ? executing.run(undefined, work) : work();
}
