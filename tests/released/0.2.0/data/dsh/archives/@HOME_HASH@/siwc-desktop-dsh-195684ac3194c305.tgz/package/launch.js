// Starts the bridge so that nothing in a cloned repository can influence it.
import { spawn } from 'node:child_process';
import { contract } from './contract.js';

export function launch(ctx, { command: [program, ...args], home, sandboxUrl }) {
  return spawn(program, args, {
    cwd: home,
    env: { ...allowedEnvironment(ctx), ...contract.allocator, SIWC_HOME: home, SIWC_SANDBOX_URL: sandboxUrl ?? undefined },
    stdio: ['pipe', 'pipe', 'ignore'],
    // Out of reach of the terminal's Ctrl-C, and of the job that Windows ends together with DSH.
    detached: true,
    windowsHide: true,
  });
}

/** What the window and a first sign-in need. Without DSH's launch record a project could have set it. */
export function desktopEnvironment(ctx) {
  const layers = ctx.get('launchEnvironment');
  return Object.fromEntries(contract.desktopEnvironment.map((name) => [name, layers && usersOwn(layers, name)]));
}

const usersOwn = (layers, name) => layers.getFrom(name, ['process', 'user-env'])?.value;

// process.env has the project's .env mixed in. DSH's launch record still tells the layers apart.
function allowedEnvironment(ctx) {
  const layers = ctx.get('launchEnvironment');
  const read = (name) => (layers ? usersOwn(layers, name) : process.env[name]);
  return Object.fromEntries(contract.environment.map((name) => [name, read(name)]));
}
