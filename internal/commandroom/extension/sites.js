// A site is recorded only while the user allows it and the browser grants access to it.
import * as settings from './settings.js';

const script = { id: 'page', js: ['page.js'], allFrames: true, matchOriginAsFallback: true, runAt: /** @type {const} */ ('document_start') };

/** @param {string} origin */
function granted(origin) {
  return chrome.permissions.contains({ origins: [settings.patternOf(origin)] });
}

/** @param {string} origin */
export async function allow(origin) {
  if (!origin || settings.originOf(origin) !== origin || !(await granted(origin))) throw new Error('The browser did not grant access to that site.');
  await settings.save({ sites: [...new Set([...(await settings.load()).sites, origin])].sort() });
  await apply();
}

/** @param {string} origin */
export async function forget(origin) {
  await settings.save({ sites: (await settings.load()).sites.filter(site => site !== origin) });
  await apply();
  await chrome.permissions.remove({ origins: [settings.patternOf(origin)] }).catch(() => {}); // access to this machine is not optional
}

/** Brings the page script, the badges and the pages' signs in line with the settings. */
export async function apply() {
  const { sites: wanted } = await settings.load();
  const access = await Promise.all(wanted.map(granted)), sites = wanted.filter((_, i) => access[i]);
  if (sites.length < wanted.length) await settings.save({ sites });

  const registered = (await chrome.scripting.getRegisteredContentScripts()).length > 0, scripts = [{ ...script, matches: sites.map(settings.patternOf) }];
  if (sites.length === 0) await chrome.scripting.unregisterContentScripts();
  else if (registered) await chrome.scripting.updateContentScripts(scripts);
  else await chrome.scripting.registerContentScripts(scripts);

  for (const { id, url } of await chrome.tabs.query({})) {
    if (id === undefined) continue;
    await showBadge(id, url);
    // Neither is waited for: a tab may be frozen, or have no script to answer.
    if (sites.includes(settings.originOf(url))) chrome.scripting.executeScript({ target: { tabId: id, allFrames: true }, files: script.js }).catch(() => {});
    chrome.tabs.sendMessage(id, 'changed').catch(() => {});
  }
}

/** @param {number} tabId @param {string | undefined} url */
export async function showBadge(tabId, url) {
  const { sites, paused } = await settings.load();
  const [text, color, state] = !sites.includes(settings.originOf(url)) ? ['', '#666666', 'off for this site'] : paused ? ['II', '#666666', 'paused'] : ['ON', '#c62828', 'recording this site'];
  await Promise.allSettled([ // the tab may have closed
    chrome.action.setBadgeText({ tabId, text }),
    chrome.action.setBadgeBackgroundColor({ tabId, color }),
    chrome.action.setTitle({ tabId, title: `Command Room: ${state}` }),
  ]);
}
