// Runs in each frame of an allowed site, and tells the worker what the user does.
// It also passes on what is typed, for one purpose: the worker fingerprints it, to
// take its echoes out of titles, labels and paths.
(() => {
  // It is injected into open pages too, which may hold a copy already, or one from before the extension was reloaded.
  const scope = /** @type {{ reaIsLive?: () => boolean }} */ (globalThis);
  if (scope.reaIsLive?.()) return;
  const runtime = chrome.runtime;
  scope.reaIsLive = () => runtime.id !== undefined;

  const controls = 'a[href], button, summary, input:is([type=button], [type=submit], [type=reset], [type=image]), ' +
    '[role=button], [role=link], [role=tab], [role^=menuitem], [role=option], [role=checkbox], [role=switch]';
  const textFields = 'textarea, input:not([type=button], [type=submit], [type=reset], [type=image], [type=checkbox], [type=radio], [type=hidden], [type=range], [type=color])';
  /** How long a page has to set its title before its visit is recorded. */
  const settleTime = 400;
  /** How much text around the caret is passed on. */
  const reach = 500;

  const isTop = window === window.top;
  /** @type {HTMLElement | undefined} */
  let sign;
  /** @type {number | undefined} */
  let visitTimer;
  let lastVisit = '';
  /** The short word under the caret, which is passed on only when it is finished. */
  let unfinished = '';

  /** @param {import('./worker.js').PageMessage} message */
  async function send(message) {
    try {
      return await runtime.sendMessage(message);
    } catch {
      if (!runtime.id) showSign(false); // the extension was removed or reloaded
    }
  }

  /** The toolbar's badge is out of sight unless the extension is pinned, so the page says so too. @param {boolean} on */
  function showSign(on) {
    if (!on || !isTop) return sign?.remove();
    if (!sign) {
      sign = document.createElement('rea-command-room');
      sign.style.cssText = 'all: initial !important; position: fixed !important; left: 8px !important; bottom: 8px !important; z-index: 2147483647 !important; pointer-events: none !important';
      const pill = sign.attachShadow({ mode: 'closed' }).appendChild(document.createElement('div'));
      pill.textContent = '● rea is recording';
      pill.style.cssText = 'font: 600 11px/1 system-ui, sans-serif; padding: 5px 9px; border-radius: 11px; color: #fff; background: #c62828; opacity: .85';
    }
    if (!sign.isConnected) document.documentElement.append(sign);
  }

  async function refresh() {
    if (isTop) showSign((await send({ type: 'hello' })) === true);
  }

  function finishWord() {
    if (unfinished) send({ type: 'typed', text: unfinished });
    unfinished = '';
  }

  /** @param {Event} event */
  function noteTyping(event) {
    const [field] = event.composedPath();
    let text = '';
    if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
      if (!field.matches(textFields)) return;
      const caret = field.selectionEnd ?? field.value.length;
      text = field.value.slice(Math.max(0, caret - reach), caret + reach);
    } else if (field instanceof HTMLElement && !(field instanceof HTMLSelectElement)) {
      const { focusNode, focusOffset } = getSelection() ?? { focusOffset: 0 };
      text = focusNode instanceof Text ? focusNode.data.slice(Math.max(0, focusOffset - reach), focusOffset + reach) : field.innerText.slice(-reach);
    }
    // Were every beginning of a word passed on, typing "invoice" would hide "in" everywhere.
    unfinished = /(?<![\p{L}\p{N}\p{M}])[\p{L}\p{N}\p{M}]{1,5}$/u.exec(text)?.[0] ?? '';
    const inserted = event instanceof InputEvent && event.data && event.data.length > reach ? event.data : '';
    send({ type: 'typed', text: `${inserted} ${text.slice(0, text.length - unfinished.length)}` });
  }

  /** The text that an element shows, without that of any field within it. @param {Node} node @returns {string} */
  function textOf(node) {
    if (node instanceof Text) return node.data;
    if (node instanceof HTMLImageElement) return node.alt;
    if (!(node instanceof Element) || node.matches('textarea, select, script, style, [hidden], [role=textbox]') || isEditable(node)) return '';
    const text = Array.from(node.childNodes, textOf).join('');
    return getComputedStyle(node).display === 'inline' ? text : ` ${text} `;
  }

  /** @param {EventTarget} target */
  function isEditable(target) {
    return target instanceof HTMLElement && target.isContentEditable;
  }

  /** @param {Element} element */
  function labelOf(element) {
    const namers = (element.getAttribute('aria-labelledby') ?? '').split(' ').flatMap(id => (id && document.getElementById(id)) || []);
    const names = [element.getAttribute('aria-label'), namers.map(textOf).join(' ')];
    if (element instanceof HTMLInputElement && element.matches(controls)) {
      names.push(element.type === 'image' ? element.alt : element.value);
    } else if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement) {
      names.push(Array.from(element.labels ?? [], textOf).join(' '), element.getAttribute('placeholder'));
    } else if (!(element instanceof HTMLFormElement)) {
      names.push(textOf(element));
    }
    names.push(element.getAttribute('title'), element.getAttribute('name'));
    return names.find(name => name?.trim()) ?? '';
  }

  /** @param {import('./queue.js').Action} action @param {string} label */
  function report(action, label) {
    finishWord();
    if (!isTop) return;
    const fields = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll(textFields));
    const filled = Array.from(fields, field => field.value.slice(0, 4 * reach)).join(' ');
    send({ type: 'activity', action, label, title: document.title, url: location.href, filled }).then(on => showSign(on === true));
  }

  /** @param {import('./queue.js').Action} action @param {Element} element */
  function reportOn(action, element) {
    settleVisit();
    report(action, labelOf(element));
  }

  function settleVisit() {
    if (visitTimer === undefined) return;
    clearTimeout(visitTimer);
    visitTimer = undefined;
    // Some pages rewrite their query with each key or scroll; that is no new visit.
    const route = location.hash.startsWith('#/') || location.hash.startsWith('#!') ? location.hash.split('?')[0] : '';
    if (lastVisit !== location.pathname + route) report('visit', '');
    lastVisit = location.pathname + route;
  }

  function beginVisit() {
    clearTimeout(visitTimer);
    visitTimer = setTimeout(settleVisit, settleTime);
  }

  function arrive() {
    // A page that the browser loads ahead of time may never be seen.
    if ('prerendering' in document && document.prerendering) return document.addEventListener('prerenderingchange', arrive, { once: true });
    lastVisit = '';
    refresh();
    beginVisit();
  }

  /** Listens ahead of the page, to the user and not to scripts. @template {keyof WindowEventMap} K @param {K} type @param {(event: WindowEventMap[K]) => void} handle */
  function on(type, handle) {
    addEventListener(type, event => event.isTrusted && handle(event), { capture: true, passive: true });
  }

  addEventListener('input', noteTyping, { capture: true, passive: true });
  on('paste', event => send({ type: 'typed', text: event.clipboardData?.getData('text/plain') ?? '' }));
  on('keydown', event => event.key === 'Enter' && finishWord());
  on('pointerdown', finishWord);
  on('focusout', finishWord);
  on('click', event => {
    const path = event.composedPath();
    const control = path.find(target => target instanceof Element && target.matches(controls));
    if (control instanceof Element && !path.some(isEditable)) reportOn('click', control);
  });
  on('change', event => event.target instanceof Element && reportOn('edit', event.target));
  on('submit', event => event.target instanceof Element && reportOn('submit', event.submitter ?? event.target));
  on('pageshow', event => event.persisted && arrive());
  on('pagehide', () => {
    finishWord();
    settleVisit();
  });
  /** @type {{ navigation?: EventTarget }} */ (globalThis).navigation?.addEventListener('currententrychange', beginVisit);
  runtime.onMessage.addListener(() => void refresh());

  if (document.readyState === 'loading') document.addEventListener('DOMContentLoaded', arrive, { once: true });
  else arrive();
})();
