# What DSH's runtime from PyPI needs to serve its pages.
# It has the directory picker's package only inside another one. DSH evaluates `disabled` before it imports
# the row, which is the one moment at which that import can be redirected.
- id: workspace-controller
  disabled: !!js >-
    (() => {
      const picker = '@deepseek-ai/dsh-host-directory-picker';
      const script = process.getBuiltinModule('url').pathToFileURL(process.argv[1]);
      const parentURL = new URL(`node_modules/@deepseek-ai/dsh/node_modules/${picker}-browse/lib/index.js`, script).href;
      const resolve = (name, context, next) => next(name, name === picker ? { ...context, parentURL } : context);
      globalThis.redirected ??= process.getBuiltinModule('module').registerHooks({ resolve });
      return false;
    })()
- id: office-to-pdf
  disabled: true
