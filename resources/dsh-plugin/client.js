// Runs in the browser. It draws the view that the bridge computed, and sends back the action of a pressed button.
// DSH joins this with other plugins' scripts, so it is no module and declares no global.
window.__ModuleLoader__.load({
  id: 'siwc-desktop-dsh',
  factory(require) {
    const PROVIDER_ID = 'chatgpt-subscription';
    const SERVICES = ['slots', 'locale', 'remote', 'remote.session', 'sessions', 'modelDirectories'];
    const SERVICES_WAIT_MS = 60_000;

    // Relative, as DSH's own are, so that it also works under a proxy's path and in DSH Desktop.
    const post = (body) => fetch('api/siwc/card', { method: 'POST', body: JSON.stringify(body) });
    const report = (error) => post({ failure: String(error?.message ?? error) }).catch(() => {});

    /** The latest view, and `ask(action)`, which gives the answer. */
    function createStore(language) {
      const listeners = new Set();
      let view;
      let asked = 0;
      let shown = 0;

      async function ask(action) {
        const number = ++asked;
        try {
          const response = await post({ language: language(), action });
          // 410: the part has gone off.
          const answer = response.status === 410 ? { view: null } : await response.json();
          if (answer.view !== undefined && number > shown) {
            [view, shown] = [answer.view, number];
            for (const listener of listeners) listener();
          }
          return answer;
        } catch {
          // DSH shows a lost connection itself, and its return brings a refresh.
          return {};
        }
      }

      return {
        getSnapshot: () => view,
        subscribe(listener) {
          listeners.add(listener);
          return () => listeners.delete(listener);
        },
        ask,
        refresh: () => void ask(),
      };
    }

    /** Call it during a click: a browser blocks a tab that opens later. It gives a function that takes the link, or nothing if none came. */
    function reserveTab() {
      // DSH Desktop gives a new window's address to the system's browser, so it needs that address first.
      if ('dshDesktop' in window) return (link) => link && window.open(link, '_blank', 'noopener,noreferrer');
      const tab = window.open('about:blank', '_blank');
      if (tab) tab.opener = null;
      return (link) => (link ? tab?.location.replace(link) : tab?.close());
    }

    function createComponents(store, language) {
      const { createElement: h, Component, useEffect, useId, useRef, useState, useSyncExternalStore } = require('react');
      const useView = () => useSyncExternalStore(store.subscribe, store.getSnapshot);
      const useChosen = ({ subscribe, isChosen }) => useSyncExternalStore(subscribe, isChosen);
      const dot = (tone) => h('span', { className: 'siwc-dot', 'data-tone': tone, 'aria-hidden': true });
      const icon = (d) => h('svg', { viewBox: '0 0 12 12', 'aria-hidden': true }, h('path', { d }));

      /** What an answer brings for the control that asked: a problem, or a question. It lasts while `title` does. */
      function usePress(title, onDone) {
        const [answer, setAnswer] = useState({});
        useEffect(() => setAnswer({}), [title]);
        async function press({ action, opensTab }) {
          const open = opensTab ? reserveTab() : undefined;
          setAnswer({});
          const next = await store.ask(action);
          open?.(next.link);
          setAnswer(next);
          if (!next.problem) onDone?.();
        }
        const close = () => setAnswer({});
        const outcome = answer.question
          ? h(Question, { row: answer.question, onClose: close })
          : answer.problem && h('p', { className: 'siwc-problem', role: 'alert' }, answer.problem);
        return [press, outcome];
      }

      function Button({ button, press, submit }) {
        const [state, setState] = useState('idle');
        const props = { className: 'siwc-button', 'data-primary': button.primary };
        if (button.href) {
          const link = { href: button.href, target: '_blank', rel: 'noopener noreferrer' };
          return h('a', { ...props, ...link }, button.label, icon('M3.5 8.5l5-5M4.5 3.5h4v4'));
        }
        // There is no clipboard on a plain HTTP address other than this computer's.
        if (button.copy && !navigator.clipboard) return null;
        async function onClick() {
          if (state === 'busy') return;
          setState('busy');
          const work = button.copy ? navigator.clipboard.writeText(button.copy) : press(button);
          setState(await work.then(() => 'done', () => 'idle'));
        }
        const label = (state === 'done' && button.done) || button.label;
        return h('button', { ...props, type: submit ? 'submit' : 'button', 'aria-busy': state === 'busy', onClick }, label);
      }

      const buttons = (list, press) => list && h('div', { className: 'siwc-buttons' },
        list.map((button) => h(Button, { key: button.label, button, press })));

      function Field({ field, press }) {
        const input = useRef();
        const send = ({ action }) => press({ action: { ...action, text: input.current.value } });
        return h('details', { className: 'siwc-field' },
          h('summary', null, field.summary),
          h('form', { onSubmit: (event) => event.preventDefault() },
            h('label', null, field.label, h('input', { ref: input, autoComplete: 'off', spellCheck: false })),
            h(Button, { button: field.button, press: send, submit: true })));
      }

      function Row({ row, live, titleId, onDone }) {
        const [press, outcome] = usePress(row.title, onDone);
        const root = useRef();
        // A pressed button often goes away, and the keyboard's place must not go with it.
        const hadFocus = root.current?.contains(document.activeElement);
        useEffect(() => {
          if (hadFocus && document.activeElement === document.body) root.current.focus();
        });
        const time = (style) => row.at && new Date(row.at * 1000).toLocaleString(language(), { ...style, timeStyle: 'short' });
        const detail = row.detail?.includes('{time}') && row.at
          ? row.detail.replace('{time}', time()) : [row.detail, time({ dateStyle: 'medium' })].filter(Boolean).join(' · ');
        return h('div', { ref: root, className: 'siwc-row', role: 'group', 'aria-label': row.title, tabIndex: -1 },
          h('div', { className: 'siwc-words', role: live ? 'status' : undefined },
            h('div', { className: 'siwc-title' },
              row.tone && !row.badge && dot(row.tone),
              h('span', { id: titleId }, row.title),
              row.badge && h('span', { className: 'siwc-badge' }, dot(row.tone), row.badge)),
            row.text && h('p', null, row.text),
            detail && h('p', { className: 'siwc-detail' }, detail)),
          buttons(row.buttons, press),
          row.field && h(Field, { field: row.field, press }),
          outcome);
      }

      function Dialog({ labelledBy, onClose, className, children }) {
        const dialog = useRef();
        useEffect(() => {
          const element = dialog.current;
          const opener = document.activeElement;
          // Otherwise DSH's Settings, which may be underneath, would act on Escape and Tab too.
          element.addEventListener('keydown', (event) => event.stopPropagation());
          element.showModal();
          element.querySelector(':scope > .siwc-row button[data-primary]')?.focus();
          return () => opener?.focus();
        }, []);
        const closed = (event) => event.target === dialog.current && onClose();
        const props = { ref: dialog, className: `siwc-dialog ${className}`, 'aria-labelledby': labelledBy, onClose: closed };
        // React would pass a click on to the composer, which takes the focus.
        const stop = (event) => event.stopPropagation();
        return h('dialog', { ...props, onClick: stop, onMouseDown: stop }, children);
      }

      function Question({ row, onClose }) {
        const titleId = useId();
        return h(Dialog, { labelledBy: titleId, onClose, className: 'siwc-question' }, h(Row, { row, titleId, onDone: onClose }));
      }

      function Section({ section }) {
        const [press, outcome] = usePress(section.title);
        return h('section', null,
          section.title && h('header', null, h('h3', null, section.title), buttons(section.buttons, press)),
          outcome,
          h('div', { className: 'siwc-group' },
            section.rows.map((row) => h(Row, { key: row.id, row, live: row.id === 'status' }))));
      }

      function Card({ titleId }) {
        const view = useView();
        // Nothing announces a new token count.
        useEffect(store.refresh, []);
        return view && h('div', { className: 'siwc-card' },
          h('h2', { id: titleId }, view.title),
          view.intro && h('p', null, view.intro),
          view.sections.map((section) => h(Section, { key: section.rows[0].id, section })));
      }

      // DSH offers no way to open its Settings on a page, so the label opens the same card in a dialog.
      function Label({ model }) {
        const [view, chosen, titleId] = [useView(), useChosen(model), useId()];
        const [open, setOpen] = useState(false);
        if (!chosen || !view?.label) return null;
        const { title, tone } = view.label;
        const close = () => setOpen(false);
        return h('div', { className: 'siwc-label' },
          h('button', { type: 'button', className: 'siwc-button', 'aria-haspopup': 'dialog', onClick: () => setOpen(true) },
            dot(tone), title),
          buttons(view.label.buttons),
          open && h(Dialog, { labelledBy: titleId, onClose: close, className: 'siwc-sheet' },
            h('button', { type: 'button', className: 'siwc-button siwc-close', 'aria-label': view.close, onClick: close },
              icon('M2 2l8 8M10 2l-8 8')),
            h(Card, { titleId })));
      }

      function Notice({ model }) {
        const [view, chosen] = [useView(), useChosen(model)];
        const rows = [view?.notice, ...view?.sessions?.[model.sessionId] ?? []].filter(Boolean);
        return chosen && rows.length > 0
          ? h('div', { className: 'siwc-notice siwc-group' }, rows.map((row) => h(Row, { key: row.id, row, live: true }))) : null;
      }

      function PlanNotice() {
        const row = useView()?.dialog;
        const [closed, setClosed] = useState(false);
        // It is shown only once, so Escape counts as its last button.
        const onClose = () => {
          setClosed(true);
          store.ask(row.buttons.at(-1).action);
        };
        return row && !closed ? h(Question, { row, onClose }) : null;
      }

      class Boundary extends Component {
        state = {};
        static getDerivedStateFromError = () => ({ failed: true });
        componentDidCatch = report;
        render = () => (this.state.failed ? null : this.props.children);
      }

      const guarded = (Entry) => ({ model }) => h(Boundary, null, h(Entry, { model }));
      return { Card: guarded(Card), Label: guarded(Label), Notice: guarded(Notice), PlanNotice: guarded(PlanNotice) };
    }

    function start(ctx, css) {
      const language = () => ctx.locale.getSnapshot().active;
      const store = createStore(language);
      const { Card, Label, Notice, PlanNotice } = createComponents(store, language);

      ctx.effect(() => {
        const style = Object.assign(document.createElement('style'), { textContent: css });
        document.head.append(style);
        window.addEventListener('focus', store.refresh);
        return () => {
          style.remove();
          window.removeEventListener('focus', store.refresh);
        };
      });
      // The plugin registers again whenever the view changes, and DSH tells its pages. So nothing polls.
      ctx.effect(() => ctx.remote.$on('llm/adapters-updated', store.refresh));
      ctx.on('connection/reset', store.refresh);
      let spoken = language();
      ctx.effect(() => ctx.locale.subscribe(() => {
        if (spoken !== language()) store.refresh();
        spoken = language();
      }));
      store.refresh();

      if (!ctx.modelDirectories.directoryFor) throw new Error('modelDirectories has no directoryFor');
      function inject(sessionId) {
        const models = ctx.modelDirectories.directoryFor(sessionId).store;
        const isChosen = () => models.getSnapshot().current?.provider === PROVIDER_ID;
        return { model: { sessionId, subscribe: (listener) => models.subscribe(listener), isChosen } };
      }
      // This may run later, inside the plugin of DSH's that declares the slot.
      const fill = (name, options, Entry) => ctx.slots.inject(name, () => {
        try {
          return ctx.slots.register({ name, id: 'siwc-desktop', ...options }, Entry);
        } catch (error) {
          report(error);
          return () => {};
        }
      });
      fill('conversation.input.right', { inject }, Label);
      fill('conversation.input.dock', { inject, order: -10 }, Notice);
      fill('settings.section', { order: 11, label: () => 'ChatGPT' }, Card);
      fill('shell.overlay', {}, PlanNotice);
    }

    // DSH's page does not start while a plugin has failed or still waits for a service. So this one does neither.
    function apply(ctx) {
      const missing = () => SERVICES.filter((name) => !ctx.get(name));
      ctx.effect(() => {
        const timer = setTimeout(() => missing().length && report(`no service ${missing()}`), SERVICES_WAIT_MS);
        return () => clearTimeout(timer);
      });
      ctx.inject(SERVICES, (page) => {
        const stop = new AbortController();
        page.effect(() => () => stop.abort());
        // Without the style, browser.js is off or out of reach.
        fetch('api/siwc/style', { signal: stop.signal })
          .then((response) => response.ok && response.text())
          .catch(() => false)
          .then((css) => css && start(page, css))
          .catch(report);
      });
    }

    return { apply };
  },
});
