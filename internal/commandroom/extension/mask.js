// Takes typed text out of what a page says. What was typed is known only by
// fingerprints of its words, which stay in memory until the browser closes.

const word = /[\p{L}\p{N}\p{M}]+/gu;
const unspaced = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
/** A word is known by its beginning, so that it is found when it is inflected or cut short. */
const stemLength = 6;
/** A shorter word is looked for only as a whole word. */
const minWithin = 4;
const maxPrints = 50_000;

/** @param {string} text */
const fold = text => text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();

/** FNV-1a. Many words share each value, which can only hide more. @param {string} text */
function fingerprint(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash;
}

/** @param {string} text */
function printsOf(text) {
  return Array.from(fold(text).matchAll(word), ([found]) => {
    const stem = found.slice(0, stemLength);
    return fingerprint((stem.length >= minWithin || unspaced.test(stem) ? 'within ' : 'whole ') + stem);
  });
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The values of a URL's query, and of one in its fragment: a search from the address bar is typed text too. @param {URL} url */
function queryValues(url) {
  return [url.search, url.hash].flatMap(part => Array.from(new URLSearchParams(part).values())).join(' ');
}

/** Reports whether a part of a path looks random enough to be a key, as in a link that resets a password. @param {string} part */
function looksSecret(part) {
  const mixed = (/** @type {string} */ run) => (run.match(/\d[a-z]|[a-z]\d/gi) ?? []).length + (run.match(/[a-z][A-Z]/g) ?? []).length / 2 >= 3;
  return (part.match(/[a-z\d]{16,}/gi) ?? []).some(mixed) || /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i.test(part) ||
    (part.match(/[\w-]{20,}/g) ?? []).some(run => /[A-Z]/.test(run) && mixed(run));
}

/** @typedef {{ typed: number[], shown: number[] }} Memory */

export class Mask {
  /** @param {Memory} [memory] */
  constructor(memory) {
    this.typed = new Set(memory?.typed);
    /** Texts that were recorded before anything like them was typed, and so are no echo. */
    this.shown = new Set(memory?.shown);
  }

  get size() {
    return this.typed.size + this.shown.size;
  }

  /** @returns {Memory} */
  memory() {
    return { typed: [...this.typed].slice(-maxPrints), shown: [...this.shown].slice(-maxPrints) };
  }

  /** @param {string} text */
  learn(text) {
    for (const print of printsOf(text)) this.typed.add(print);
  }

  /**
   * Returns what may be kept of a page's words.
   * @param {{ label: string, title: string, url: string, filled: string }} page filled is what its fields hold.
   */
  apply(page) {
    const url = new URL(page.url);
    const filled = printsOf(page.filled);
    const inText = new Set([...filled, ...printsOf(queryValues(url))]), inPath = new Set(filled);
    const path = url.pathname.split('/').map(segment => {
      const [part] = segment.split(';'), plain = decoded(part);
      return looksSecret(plain) || this.#hide(plain, inPath) !== plain ? '*' : part;
    });
    const clean = (/** @type {string} */ text, /** @type {number} */ limit) => {
      const bare = text.slice(0, 4 * limit).replace(/\s+/g, ' ').trim()
        .replace(/(https?:\/\/)(?:[^\s/?#]*@)?([^\s?#]*)\S*/gi, '$1$2')
        .replace(/\S+/g, part => looksSecret(part) ? '…' : /%[\da-f]{2}/i.test(part) ? decoded(part) : part);
      return this.#hide(bare, inText).slice(0, limit).toWellFormed();
    };
    return { label: clean(page.label, 80), title: clean(page.title, 240), url: (url.origin + path.join('/')).slice(0, 2000) };
  }

  /** @param {string} text @param {Set<number>} local the prints that hold for this page alone */
  #hide(text, local) {
    if (this.shown.has(fingerprint(text))) return text;
    const has = (/** @type {string} */ key) => this.typed.has(fingerprint(key)) || local.has(fingerprint(key));
    const echoes = (/** @type {string} */ found) => {
      const folded = fold(found);
      for (let start = 0; start < folded.length; start++) {
        for (let length = 1; length <= stemLength; length++) {
          if (has('within ' + folded.slice(start, start + length))) return true;
        }
      }
      return has('whole ' + folded);
    };
    const hidden = text
      .replace(/\d+(?:[ ,.-]\d+)+/g, digits => echoes(digits.replace(/\D/g, '')) ? '…' : digits) // a number that the page has grouped
      .replace(word, found => echoes(found) ? '…' : found);
    if (hidden !== text) return hidden.replace(/…(?:[^\p{L}\p{N}]*…)+/gu, '…');
    this.shown.add(fingerprint(text));
    return text;
  }
}
