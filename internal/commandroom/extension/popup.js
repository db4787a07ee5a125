// The popup, which is also the options page. It shows the settings, and the worker changes them.
import * as queue from './queue.js';
import * as settings from './settings.js';

/** @param {string} id */
const element = id => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const field = id => /** @type {HTMLInputElement} */ (element(id));

const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
const here = settings.originOf(tab?.url);

/** @param {import('./worker.js').PopupMessage} message */
async function ask(message) {
  const reply = await chrome.runtime.sendMessage(message);
  if (reply?.error) throw new Error(reply.error);
}

/** Makes a handler that shows its own failure. @param {() => Promise<unknown>} work @returns {(event: Event) => Promise<void>} */
function handler(work) {
  return async event => {
    event.preventDefault();
    const error = element('error');
    error.hidden = true;
    await work().catch(cause => Object.assign(error, { hidden: false, textContent: cause.message }));
  };
}

/** @param {string} origin */
async function allow(origin) {
  if (!origin) throw new Error('Give the address of one site, such as https://example.com.');
  const expecting = ask({ type: 'expect', origin }); // not waited for, because the request must follow the click at once
  const granted = await chrome.permissions.request({ origins: [settings.patternOf(origin)] });
  await expecting;
  if (granted) await ask({ type: 'allow', origin });
  await ask({ type: 'expect', origin: '' });
}

/** Reads an address as people type it. @param {string} text */
function typedOrigin(text) {
  const scheme = text.includes('://') ? '' : /^(127\.0\.0\.1|([\w-]+\.)*localhost)(:|\/|$)/i.test(text) ? 'http://' : 'https://';
  return settings.originOf(scheme + text);
}

function chosenPort() {
  const port = Number(field('port').value);
  if (!Number.isInteger(port) || port < 1 || port > 65535) throw new Error('A port is a number from 1 to 65535.');
  return port;
}

async function browserName() {
  const { os } = await chrome.runtime.getPlatformInfo();
  return `${navigator.userAgent.includes('Edg/') ? 'Edge' : 'Chromium'} on ${os}`;
}

/** @param {string} origin */
function siteRow(origin) {
  const row = document.createElement('li');
  row.append(
    Object.assign(document.createElement('span'), { className: 'grow clip', textContent: origin, title: origin }),
    Object.assign(document.createElement('button'), {
      className: 'quiet', textContent: 'Remove', ariaLabel: `Remove ${origin}`, onclick: handler(() => ask({ type: 'forget', origin })),
    }));
  return row;
}

/** @param {number} count */
const records = count => count === 1 ? '1 record' : `${count} records`;

let listed = '';

async function render() {
  const [{ sites, paused, token, trouble, lost }, { length: queued }] = await Promise.all([settings.load(), queue.keys()]);
  const allowed = sites.includes(here);

  Object.assign(element('pause'), {
    hidden: sites.length === 0 && !paused, textContent: paused ? 'Resume' : 'Pause', className: paused ? 'primary' : '',
    onclick: handler(() => ask({ type: 'pause', paused: !paused })),
  });
  element('here').classList.toggle('recording', allowed && !paused);
  element('state').textContent = paused ? 'Paused on every site' : allowed ? 'Recording this site' : 'Off for this page';
  element('site').textContent = here || 'Only web pages can be recorded.';
  Object.assign(element('toggle'), {
    hidden: !here, textContent: allowed ? 'Stop' : 'Allow this site', className: allowed ? '' : 'primary',
    onclick: handler(() => allowed ? ask({ type: 'forget', origin: here }) : allow(here)),
  });

  element('link').textContent = !token ? 'Not paired. For a code, run:\nrea command-room pair' : trouble || 'Paired and connected.';
  element('pairing').hidden = Boolean(token) && !trouble;
  Object.assign(field('code'), { hidden: Boolean(token), required: !token });
  element('pair').textContent = token ? 'Retry' : 'Pair';
  element('backlog').hidden = lost === 0 && (queued === 0 || Boolean(token) && !trouble);
  element('queued').textContent = [queued && `${records(queued)} waiting`, lost && `${records(lost)} could not be kept`].filter(Boolean).join('; ');

  if (listed !== sites.join()) element('sites').replaceChildren(...sites.map(siteRow)); // otherwise the focus would be lost
  listed = sites.join();
}

element('pairing').onsubmit = handler(async () => {
  if (field('code').hidden) return ask({ type: 'port', port: chosenPort() });
  await ask({ type: 'pair', code: field('code').value, port: chosenPort(), name: await browserName() });
  field('code').value = '';
});
element('adding').onsubmit = handler(async () => {
  await allow(typedOrigin(field('address').value.trim()));
  field('address').value = '';
});
element('discard').onclick = handler(() => ask({ type: 'discard' }));
chrome.storage.local.onChanged.addListener(render);

field('port').value = String(await settings.port());
await render();
await ask({ type: 'flush' });
