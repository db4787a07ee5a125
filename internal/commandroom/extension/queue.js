// Records wait on disk, each under a key of its own, until rea says that it has stored them.
import * as settings from './settings.js';

/** @typedef {'visit' | 'click' | 'edit' | 'submit'} Action */
/** @typedef {{ id: string, time: string, action: Action, label: string, title: string, url: string }} Activity */
/** @typedef {{ stored: number, repeated: number, expired: number, rejected: unknown[], retention_days: number }} Receipt */

const version = 1;
const prefix = 'queue1 ';
const maxQueued = 20_000;
const batchSize = 200;
const day = 24 * 60 * 60 * 1000;
const retry = 'retry';

let added = 0;
let sending = Promise.resolve();
let waiting = false;

/** Returns the keys of the queue, oldest first. */
export async function keys() {
  return (await chrome.storage.local.getKeys()).filter(key => key.startsWith(prefix)).sort();
}

/** @param {Omit<Activity, 'id'>} activity */
export async function add(activity) {
  if ((await keys()).length >= maxQueued) return countLost(1);
  const id = crypto.randomUUID(), order = String(added++).padStart(9, '0');
  await chrome.storage.local.set({ [`${prefix}${activity.time} ${order} ${id}`]: { id, ...activity } });
}

export async function discard() {
  await chrome.storage.local.remove(await keys());
  await settings.save({ lost: 0 });
}

/** @param {number} count */
async function countLost(count) {
  if (count > 0) await settings.save({ lost: (await settings.load()).lost + count });
}

class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {number} port @param {string} path @param {object} body @param {string} [token] */
async function post(port, path, body, token) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`, {
    method: 'POST', body: JSON.stringify(body), credentials: 'omit', redirect: 'error', signal: AbortSignal.timeout(25_000),
    headers: { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }) },
  }).catch(() => {
    throw new Error(`rea does not answer on port ${port}. Start it with:\nrea command-room serve`);
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  throw typeof reply?.error === 'string' ? new Refusal(`rea: ${reply.error}`, response.status) : notRea(port);
}

/** @param {number} port */
function notRea(port) {
  return new Error(`What answers on port ${port} is not rea.`);
}

/** @param {string} code @param {number} port @param {string} name */
export async function pair(code, port, name) {
  const { token } = await post(port, '/pair', { code, name });
  if (typeof token !== 'string') throw notRea(port);
  await settings.save({ token, port, trouble: '' });
}

/** Sends all that waits, after any sending that is under way. */
export function flush() {
  if (!waiting) {
    waiting = true;
    sending = sending.then(async () => {
      waiting = false;
      const trouble = await drain().then(() => '', error => String(error.message));
      await settings.save({ trouble });
    }).catch(console.error);
  }
  return sending;
}

async function drain() {
  const { token, retentionDays } = await settings.load(), port = await settings.port();
  const cutoff = prefix + new Date(Date.now() - retentionDays * day).toISOString(), all = await keys();
  await chrome.storage.local.remove(all.filter(key => key < cutoff));
  // The alarm tries again, and wakes a worker that the browser has stopped.
  if (all.length === 0) await chrome.alarms.clear(retry);
  else if (!(await chrome.alarms.get(retry))) await chrome.alarms.create(retry, { periodInMinutes: 0.5 });
  if (!token) return;
  const rest = all.filter(key => key >= cutoff);
  do { // an empty batch tells whether rea is there, and still knows this browser
    const batch = rest.splice(0, batchSize), stored = await chrome.storage.local.get(batch);
    const activities = batch.flatMap(key => stored[key] ?? []);
    /** @type {Receipt} */
    const receipt = await post(port, '/activities', { version, activities }, token).catch(async error => {
      if (error instanceof Refusal && error.status === 401 && (await settings.load()).token === token) await settings.save({ token: '' });
      throw error;
    });
    if (receipt.stored + receipt.repeated + receipt.expired + receipt.rejected?.length !== activities.length) throw notRea(port);
    await chrome.storage.local.remove(batch);
    await countLost(receipt.rejected.length);
    await settings.save({ retentionDays: receipt.retention_days });
  } while (rest.length > 0);
}
