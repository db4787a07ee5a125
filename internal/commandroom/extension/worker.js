// The service worker decides what is recorded. Pages and the popup only ask.
import { Mask } from './mask.js';
import * as queue from './queue.js';
import * as settings from './settings.js';
import * as sites from './sites.js';

/**
 * @typedef {{ type: 'hello' } | { type: 'typed', text: string }
 *   | { type: 'activity', action: queue.Action, label: string, title: string, url: string, filled: string }} PageMessage
 * @typedef {{ type: 'allow' | 'expect' | 'forget', origin: string } | { type: 'pause', paused: boolean }
 *   | { type: 'pair', code: string, port: number, name: string } | { type: 'port', port: number } | { type: 'flush' | 'discard' }} PopupMessage
 */

/** The browser stops an idle worker, so the mask is kept in the session's storage, which is memory. */
const masking = chrome.storage.session.get('mask').then(({ mask }) => new Mask(/** @type {import('./mask.js').Memory | undefined} */ (mask)));

/** @type {Promise<unknown>} */
let turn = Promise.resolve();

/** Runs work after all that came before it, so that typed text is known before its echo is seen. @template T @param {() => Promise<T>} work */
function inTurn(work) {
  const done = turn.then(work);
  turn = done.catch(() => {}); // the caller gets the error
  return done;
}

/**
 * Returns whether the page is being recorded.
 * @param {PageMessage} message @param {chrome.runtime.MessageSender} sender @param {string} time
 */
async function fromPage(message, sender, time) {
  const { sites: allowed, paused } = await settings.load();
  if (!sender.tab || sender.tab.incognito || !allowed.includes(sender.origin ?? '')) return false;
  const mask = await masking, before = mask.size;
  if (message.type === 'typed') {
    mask.learn(message.text); // also during a pause, because the echo may come after it
  } else if (message.type === 'activity' && !paused && settings.originOf(message.url) === sender.origin) {
    await queue.add({ time, action: message.action, ...mask.apply(message) });
    queue.flush();
  }
  if (mask.size !== before) await chrome.storage.session.set({ mask: mask.memory() });
  return !paused;
}

/** @param {PopupMessage} message */
async function fromPopup(message) {
  switch (message.type) {
    case 'expect':
      return inTurn(() => chrome.storage.session.set({ expected: message.origin }));
    case 'allow':
      return inTurn(() => sites.allow(message.origin));
    case 'forget':
      return inTurn(() => sites.forget(message.origin));
    case 'pause':
      return inTurn(() => settings.save({ paused: message.paused }).then(sites.apply));
    case 'discard':
      return inTurn(queue.discard);
    case 'pair':
      return queue.pair(message.code, message.port, message.name).then(queue.flush);
    case 'port':
      return settings.save({ port: message.port }).then(queue.flush);
    case 'flush':
      return queue.flush();
  }
}

chrome.runtime.onMessage.addListener((message, sender, reply) => {
  const time = new Date().toISOString();
  const work = sender.origin === location.origin ? fromPopup(message) : inTurn(() => fromPage(message, sender, time));
  work.then(value => reply(value ?? null), error => reply({ error: String(error.message) }));
  return true;
});

// The browser's question about access may close the popup that asked for it.
chrome.permissions.onAdded.addListener(({ origins }) => inTurn(async () => {
  const { expected } = await chrome.storage.session.get('expected');
  await chrome.storage.session.remove('expected');
  if (typeof expected === 'string' && expected && origins?.includes(settings.patternOf(expected))) await sites.allow(expected);
}));
chrome.permissions.onRemoved.addListener(() => inTurn(sites.apply));
chrome.tabs.onUpdated.addListener((id, change, tab) => (change.status || change.url) && inTurn(() => sites.showBadge(id, tab.url)));
chrome.alarms.onAlarm.addListener(() => queue.flush());
for (const start of [chrome.runtime.onInstalled, chrome.runtime.onStartup]) {
  start.addListener(() => {
    inTurn(sites.apply);
    queue.flush();
    // Keeps the token and the queue from the page script. Older browsers cannot.
    chrome.storage.local.setAccessLevel({ accessLevel: 'TRUSTED_CONTEXTS' }).catch(() => {});
  });
}
