// What the extension keeps between runs of the browser, apart from the queue.

/**
 * @typedef {object} Settings
 * @property {string[]} sites The origins that the user has allowed.
 * @property {boolean} paused
 * @property {string} token What rea gave for the pairing code, or "".
 * @property {number} port 0 means the one that `rea command-room install` wrote down.
 * @property {number} retentionDays As rea last said. The queue expires too.
 * @property {number} lost Records that did not fit in the queue, or that rea rejected.
 * @property {string} trouble Why the queue could not be sent, or "".
 */

/** @type {Settings} */
const defaults = { sites: [], paused: false, token: '', port: 0, retentionDays: 30, lost: 0, trouble: '' };

export async function load() {
  return /** @type {Settings} */ (await chrome.storage.local.get({ ...defaults }));
}

/** @param {Partial<Settings>} changes */
export function save(changes) {
  return chrome.storage.local.set(changes);
}

/** @returns {Promise<number>} */
export async function port() {
  return (await load()).port || (await (await fetch('rea.json')).json()).port;
}

/** Returns the origin of a web page's address, or "". @param {string | undefined} address */
export function originOf(address) {
  const url = URL.parse(address ?? '');
  return url && /^https?:$/.test(url.protocol) && /^[\w.:[\]-]+$/.test(url.host) ? url.origin : '';
}

/** The match pattern of exactly one origin. Without a port, it would match them all. @param {string} origin */
export function patternOf(origin) {
  const { protocol, hostname, port } = new URL(origin);
  return `${protocol}//${hostname}:${port || (protocol === 'https:' ? 443 : 80)}/*`;
}
