// Runs in the browser. It draws the view that the bridge computed, and sends back the action of a pressed button.
// DSH joins this with other plugins' scripts, so it is no module and declares no global.
window.__ModuleLoader__.load({
  id: 'siwc-desktop-dsh',
  factory(require) {
    const PROVIDER_ID = 'chatgpt-subscription';
    const SERVICES = ['slots', 'locale', 'remote', 'remote.session', 'sessions', 'modelDirectories'];
    const SERVICES_WAIT_MS = 60_000;
    const COUNT_SAVED_MS = 1000;
    const ITEMS_SHOWN = 3;
    const SESSION_LINK = '#siwc-session=';

    // Relative, as DSH's own are, so that it also works under a proxy's path and in DSH Desktop.
    const post = (body) => fetch('api/siwc/card', { method: 'POST', body: JSON.stringify(body) });
    const report = (error) => post({ failure: String(error?.message ?? error) }).catch(() => {});

    /** The latest view for one session, or for none. `ask(action)` gives the answer. It is kept fresh while it is drawn. */
    function createStore(page, sessionId) {
      const listeners = new Set();
      let view;
      let asked = 0;
      let shown = 0;
      let models;
      let stops = [];
      const provider = () => models?.getSnapshot().current?.provider;
      const tell = () => listeners.forEach((listener) => listener());
      const refresh = () => void ask();

      async function ask(action) {
        const number = ++asked;
        try {
          const response = await post({ ...page.speak(), action, session: { id: sessionId, provider: provider() } });
          // 410: the part has gone off.
          const answer = response.status === 410 ? { view: null } : await response.json();
          if (answer.view !== undefined && number > shown) {
            [view, shown] = [answer.view, number];
            tell();
          }
          return answer;
        } catch {
          // DSH's return brings a refresh.
          return { problem: view?.unreachable };
        }
      }

      function watch() {
        models = sessionId && page.modelsOf(sessionId) || undefined;
        let known = provider();
        stops = [page.onChange(refresh), models?.subscribe(() => {
          if (known === provider()) return;
          known = provider();
          tell();
          refresh();
        })];
        refresh();
      }

      return {
        sessionId,
        getSnapshot: () => view,
        isChosen: () => provider() === PROVIDER_ID,
        subscribe(listener) {
          if (listeners.add(listener).size === 1) watch();
          return () => {
            listeners.delete(listener);
            if (listeners.size > 0) return;
            for (const stop of stops) stop?.();
            // It would be out of date when the session is opened again.
            [view, shown] = [undefined, asked];
          };
        },
        ask,
        refresh,
      };
    }

    /** Call it during a click: a browser blocks a tab that opens later. It gives a function that takes the link, or nothing if none came. */
    function reserveTab(waiting) {
      // DSH Desktop gives a new window's address to the system's browser, so it needs that address first.
      if ('dshDesktop' in window) return (link) => link && window.open(link, '_blank', 'noopener,noreferrer');
      const tab = window.open('about:blank', '_blank');
      if (tab) {
        tab.opener = null;
        tab.document.title = tab.document.body.textContent = waiting;
        tab.document.documentElement.style.cssText = 'color-scheme: light dark; font: 16px system-ui; text-align: center; padding-top: 40vh';
      }
      return (link) => (link ? tab?.location.replace(link) : tab?.close());
    }

    function createComponents(page) {
      const { createElement: h, createContext, Component, useContext, useEffect, useId, useRef, useState, useSyncExternalStore } = require('react');
      const Store = createContext();
      const useStored = (name) => useSyncExternalStore(useContext(Store).subscribe, useContext(Store)[name]);
      const useView = () => useStored('getSnapshot');
      const useSessions = (read) => useSyncExternalStore(page.onSessions, () => read(page.sessions()));
      const dot = (tone) => h('span', { className: 'siwc-dot', 'data-tone': tone, 'aria-hidden': true });
      const icon = (d) => h('svg', { viewBox: '0 0 12 12', 'aria-hidden': true }, h('path', { d }));

      const focusPage = () => (document.querySelector('.siwc-card') ?? document.querySelector('[data-composer-input]'))?.focus();

      /** A pressed button often goes away, and the keyboard's place must not go with it. Gives a ref for what holds the button. */
      function useKeptFocus() {
        const root = useRef();
        const hadFocus = root.current?.contains(document.activeElement);
        useEffect(() => {
          if (!hadFocus || document.activeElement !== document.body) return;
          if (root.current) (root.current.querySelector('[data-row=sign-in]') ?? root.current).focus();
          else focusPage();
        });
        return root;
      }

      /** What an answer brings for the control that asked: a problem, a result or a question. It lasts while `title` does. */
      function usePress(title, onDone) {
        const store = useContext(Store);
        const [answer, setAnswer] = useState({});
        useEffect(() => setAnswer({}), [title]);
        async function press({ action, opensTab }) {
          const open = opensTab ? reserveTab(store.getSnapshot().opening) : undefined;
          setAnswer({});
          const next = await store.ask(action);
          open?.(next.link);
          setAnswer(next);
          if (!next.problem) onDone?.();
        }
        const close = () => setAnswer({});
        const outcome = answer.question
          ? h(Question, { row: answer.question, onClose: close })
          : answer.problem ? h('p', { className: 'siwc-problem', role: 'alert' }, answer.problem)
            : answer.result && h('p', { className: 'siwc-result', role: 'status' }, answer.result);
        return [press, outcome];
      }

      // After the first click of a double click, another button may stand in the same place.
      const isRepeat = (event) => event.detail > 1;

      function Button({ button, press, submit }) {
        const [state, setState] = useState('idle');
        const props = { className: 'siwc-button', 'data-primary': button.primary };
        if (button.href) {
          const link = { href: button.href, target: '_blank', rel: 'noopener noreferrer', onClick: (event) => isRepeat(event) && event.preventDefault() };
          return h('a', { ...props, ...link }, button.label, icon('M3.5 8.5l5-5M4.5 3.5h4v4'));
        }
        // There is no clipboard on a plain HTTP address other than this computer's.
        if (button.copy && !navigator.clipboard) return null;
        async function onClick(event) {
          if (state === 'busy' || isRepeat(event)) return;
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

      // A time is typed in this browser's zone, to the minute.
      const typedTime = (ms) => new Date(Math.ceil(ms / 60_000 - new Date(ms).getTimezoneOffset()) * 60_000).toISOString().slice(0, 16);
      const valueOf = ({ type, value }) => (type === 'datetime-local' ? String(new Date(value) / 1000) : value);

      function Input({ input: { kind, label, value, options }, control }) {
        const field = kind === 'time'
          ? h('input', { ref: control, type: 'datetime-local', required: true, defaultValue: value && typedTime(value * 1000) })
          : h('select', { ref: control, defaultValue: value }, options.map((each) => h('option', { key: each.value, value: each.value }, each.label)));
        return h('label', { className: 'siwc-input' }, h('span', null, label), field);
      }

      function withTime({ text, at }) {
        const date = new Date(at * 1000);
        const dateStyle = date.toDateString() === new Date().toDateString() ? undefined : 'medium';
        return at ? text.replace('{time}', date.toLocaleString(page.language(), { dateStyle, timeStyle: 'short' }).replaceAll(' ', '\u00a0')) : text;
      }

      // A task of another DSH has no session here.
      function SessionTitle({ row: { opens, title } }) {
        const isHere = useSessions((all) => all.some(({ id }) => id === opens));
        const href = location.pathname + location.search + SESSION_LINK + encodeURIComponent(opens);
        return h(isHere ? 'a' : 'span', { href: isHere ? href : undefined, title }, title);
      }

      function Items({ row: { items, more } }) {
        const [[isWhole, setWhole], root] = [useState(false), useKeptFocus()];
        const rows = (isWhole ? items : items.slice(0, ITEMS_SHOWN)).map((row) => h(Row, { key: row.id, row }));
        const showAll = h('button', { type: 'button', className: 'siwc-button', onClick: () => setWhole(true) }, more);
        return h('div', { ref: root, className: 'siwc-items', tabIndex: -1 }, rows, rows.length < items.length && showAll);
      }

      function Row({ row, live, titleId, onDone }) {
        const [send, outcome] = usePress(row.title, onDone);
        const [root, control] = [useKeptFocus(), useRef()];
        async function press(button) {
          if (!row.input || !button.action) await send(button);
          else if (control.current.reportValidity()) await send({ ...button, action: { ...button.action, text: valueOf(control.current) } });
        }
        const detail = [{ text: row.detail, at: row.at }, ...row.times ?? []].map(withTime).filter(Boolean).join(' · ');
        return h('div', { ref: root, className: 'siwc-row', 'data-row': row.id, role: 'group', 'aria-label': row.title, tabIndex: -1 },
          h('div', { className: 'siwc-words', role: live ? 'status' : undefined },
            h('div', { className: 'siwc-title' },
              row.tone && !row.badge && dot(row.tone),
              row.opens ? h(SessionTitle, { row }) : h('span', { id: titleId }, row.title),
              row.badge && h('span', { className: 'siwc-badge' }, dot(row.tone), row.badge)),
            row.text && h('p', null, row.text),
            detail && h('p', { className: 'siwc-detail' }, detail)),
          row.input && h(Input, { input: row.input, control }),
          buttons(row.buttons, press),
          row.field && h(Field, { field: row.field, press }),
          outcome,
          row.items && h(Items, { row }));
      }

      function Dialog({ labelledBy, onClose, className, children }) {
        const dialog = useRef();
        useEffect(() => {
          const element = dialog.current;
          const opener = document.activeElement;
          // Otherwise DSH's Settings, which may be underneath, would act on Escape and Tab too.
          element.addEventListener('keydown', (event) => event.stopPropagation());
          element.showModal();
          const [input, primary] = ['input', 'button[data-primary]'].map((name) => element.querySelector(`:scope > .siwc-row ${name}`));
          input?.addEventListener('keydown', ({ key }) => key === 'Enter' && primary.click());
          (input ?? primary)?.focus();
          return () => (opener?.isConnected && opener !== document.body ? opener.focus() : focusPage());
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
            section.rows.map((row) => h(Row, { key: row.id, row, live: ['status', 'sign-in'].includes(row.id) }))));
      }

      function Card({ titleId }) {
        const [view, root, { refresh }] = [useView(), useKeptFocus(), useContext(Store)];
        // Nothing announces a new token count. It is saved a moment after a turn ends, in whichever tab.
        const turns = useSessions((all) => all.map(({ running, updatedAt }) => running || updatedAt).join());
        useEffect(refresh, [refresh]);
        useEffect(() => {
          const timer = setTimeout(refresh, COUNT_SAVED_MS);
          return () => clearTimeout(timer);
        }, [refresh, turns]);
        return view && h('div', { ref: root, className: 'siwc-card', tabIndex: -1 },
          h('h2', { id: titleId }, view.title),
          view.intro && h('p', null, view.intro),
          view.sections.map((section) => h(Section, { key: section.title || section.rows[0].id, section })));
      }

      // DSH offers no way to open its Settings on a page, so the label opens the same card in a dialog.
      function Label() {
        const [view, chosen, titleId, { sessionId }] = [useView(), useStored('isChosen'), useId(), useContext(Store)];
        const [open, setOpen] = useState(false);
        if (!chosen || !view?.label) return null;
        const waiting = view.sessions?.[sessionId]?.find(({ id }) => id === 'waiting');
        const { title, tone, text: account } = waiting ? { ...view.label, title: waiting.title, tone: 'warning' } : view.label;
        const close = () => setOpen(false);
        return h('div', { className: 'siwc-label' },
          h('button', { type: 'button', className: 'siwc-button', 'aria-haspopup': 'dialog', onClick: () => setOpen(true) },
            dot(tone), title),
          account && h('span', { className: 'siwc-account', title: account }, account),
          buttons(view.label.buttons),
          open && h(Dialog, { labelledBy: titleId, onClose: close, className: 'siwc-sheet' },
            h('button', { type: 'button', className: 'siwc-button siwc-close', 'aria-label': view.close, onClick: close },
              icon('M2 2l8 8M10 2l-8 8')),
            h(Card, { titleId })));
      }

      function Notice() {
        const [view, chosen, root, { sessionId }] = [useView(), useStored('isChosen'), useKeptFocus(), useContext(Store)];
        const rows = [view?.notice, view?.paused, ...view?.sessions?.[sessionId] ?? []].filter(Boolean);
        const props = { ref: root, className: 'siwc-notice siwc-group', tabIndex: -1 };
        return chosen && rows.length > 0 ? h('div', props, rows.map((row) => h(Row, { key: row.id, row, live: true }))) : null;
      }

      function PlanNotice() {
        const [row, { ask }] = [useView()?.dialog, useContext(Store)];
        const [closed, setClosed] = useState(false);
        useEffect(() => setClosed(false), [!row]);
        // It is shown only once, so Escape answers it too.
        const onClose = () => {
          setClosed(true);
          ask(row.buttons.find((button) => button.closes).action);
        };
        return row && !closed ? h(Question, { row, onClose }) : null;
      }

      class Boundary extends Component {
        state = {};
        static getDerivedStateFromError = () => ({ failed: true });
        componentDidCatch = report;
        render = () => (this.state.failed ? null : this.props.children);
      }

      const stores = new Map();
      // DSH tells the entries beside the composer their session. The others speak of the open one.
      const entry = (Content) => function Entry({ sessionId }) {
        const openId = useSessions((all) => all.find(({ retainedBy }) => retainedBy?.mainView)?.id);
        const id = sessionId ?? openId;
        if (!stores.has(id)) stores.set(id, createStore(page, id));
        return h(Store.Provider, { value: stores.get(id) }, h(Content, { key: id }));
      };
      const guarded = (Entry) => ({ sessionId }) => h(Boundary, null, h(Entry, { sessionId }));
      return Object.fromEntries(Object.entries({ Card, Label, Notice, PlanNotice }).map(([name, Content]) => [name, guarded(entry(Content))]));
    }

    function start(ctx, css) {
      if (!ctx.modelDirectories.directoryFor) throw new Error('modelDirectories has no directoryFor');
      const watchers = new Set();
      const refresh = () => watchers.forEach((watcher) => watcher());
      const language = () => ctx.locale.getSnapshot().active;
      let spoken;
      const page = {
        language,
        speak: () => ({ greets: spoken !== language(), language: (spoken = language()) }),
        onChange: (watcher) => watchers.add(watcher) && (() => watchers.delete(watcher)),
        sessions: () => Object.values(ctx.sessions.list.getSnapshot().byId),
        onSessions: (listener) => ctx.sessions.list.subscribe(listener),
        modelsOf: (sessionId) => ctx.modelDirectories.directoryFor(sessionId).store,
      };
      const { Card, Label, Notice, PlanNotice } = createComponents(page);

      ctx.effect(() => {
        const style = Object.assign(document.createElement('style'), { textContent: css });
        document.head.append(style);
        window.addEventListener('focus', refresh);
        return () => {
          style.remove();
          window.removeEventListener('focus', refresh);
        };
      });
      // The plugin registers again whenever the view changes, and DSH tells its pages. So nothing polls.
      ctx.effect(() => ctx.remote.$on('llm/adapters-updated', refresh));
      ctx.on('connection/reset', refresh);
      ctx.effect(() => ctx.locale.subscribe(() => spoken !== language() && refresh()));

      // This may run later, inside the plugin of DSH's that declares the slot.
      const fill = (name, options, Entry) => ctx.slots.inject(name, () => {
        try {
          return ctx.slots.register({ name, id: 'siwc-desktop', ...options }, Entry);
        } catch (error) {
          report(error);
          return () => {};
        }
      });
      fill('conversation.input.right', {}, Label);
      fill('conversation.input.dock', { order: -10 }, Notice);
      fill('settings.section', { order: 11, label: () => 'ChatGPT' }, Card);
      fill('shell.overlay', {}, PlanNotice);
    }

    /** DSH has no address for a session. Ours is taken out of the address bar once it is used, so that it works again. */
    function followLinks(ctx) {
      function open() {
        if (!location.hash.startsWith(SESSION_LINK)) return;
        const id = new URLSearchParams(location.hash.slice(1)).get(SESSION_LINK.slice(1, -1));
        if (!Object.hasOwn(ctx.sessions.list.getSnapshot().byId, id)) return;
        history.replaceState(history.state, '', location.pathname + location.search);
        ctx.uiWorkspace.openSession(id);
      }
      ctx.effect(() => {
        window.addEventListener('hashchange', open);
        return () => window.removeEventListener('hashchange', open);
      });
      ctx.effect(() => ctx.sessions.list.subscribe(() => queueMicrotask(open)));
      open();
    }

    // DSH's page does not start while a plugin has failed or still waits for a service. So this one does neither.
    function apply(ctx) {
      const missing = () => SERVICES.filter((name) => !ctx.get(name));
      ctx.effect(() => {
        const timer = setTimeout(() => missing().length && report(`no service ${missing()}`), SERVICES_WAIT_MS);
        return () => clearTimeout(timer);
      });
      ctx.inject(['sessions', 'uiWorkspace'], followLinks);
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
