// The rows of a tool that answers in pages, fetched as they come into sight.
import { report } from "./states.js";

/**
 * @template T
 * @typedef {(offset: number, limit: number) => Promise<{items: T[], total: number}>} FetchPage
 */

const pageSize = 200;
const pagesKept = 64;
// Dragging the scroll bar passes many pages. Only the last ones are worth fetching.
const fetchesAtOnce = 2;
const retryAfter = 5000;

/** @template T */
export class PagedSource {
  length = 0;
  onChange = () => {};
  #fetch;
  /** @type {Map<number, T[]>} */
  #pages = new Map();
  /** @type {Set<number>} */
  #fetching = new Set();
  #failedAt = -Infinity;

  /** @param {FetchPage<T>} fetch */
  constructor(fetch) {
    this.#fetch = fetch;
  }

  /**
   * Returns a source whose length is known.
   * @template T
   * @param {FetchPage<T>} fetch
   */
  static async open(fetch) {
    const source = new PagedSource(fetch);
    await source.#load(0);
    return source;
  }

  /** @param {number} index */
  at(index) {
    const page = Math.floor(index / pageSize);
    const items = this.#pages.get(page);
    if (!items && !this.#fetching.has(page) && this.#fetching.size < fetchesAtOnce && performance.now() - this.#failedAt > retryAfter) {
      this.#request(page);
    }
    return items?.[index % pageSize];
  }

  /**
   * Finds a row of a sorted source, or gives -1.
   * @param {(item: T) => number} compare Is negative for a row before the one wanted, and positive for one after it.
   */
  async search(compare) {
    for (let [low, high] = [0, this.length - 1]; low <= high; ) {
      const middle = Math.floor((low + high) / 2);
      const page = Math.floor(middle / pageSize);
      if (!this.#pages.has(page)) await this.#load(page);
      const item = this.#pages.get(page)?.[middle % pageSize];
      const order = item === undefined ? 1 : compare(item);
      if (order === 0) return middle;
      if (order < 0) low = middle + 1;
      else high = middle - 1;
    }
    return -1;
  }

  /**
   * Fetches again the pages that hold these rows, and forgets the others.
   * @param {Iterable<number>} indexes
   */
  async reload(indexes) {
    const pages = new Set([...indexes].map((index) => Math.floor(index / pageSize)));
    for (const page of this.#pages.keys()) if (!pages.has(page)) this.#pages.delete(page);
    await Promise.all([...pages].map((page) => this.#load(page)));
    this.onChange();
  }

  /** @param {number} page */
  async #request(page) {
    this.#fetching.add(page);
    try {
      await this.#load(page);
    } catch (error) {
      this.#failedAt = performance.now();
      report(error);
    }
    this.#fetching.delete(page);
    this.onChange();
  }

  /** @param {number} page */
  async #load(page) {
    const { items, total } = await this.#fetch(page * pageSize, pageSize);
    this.length = total;
    this.#pages.set(page, items);
    if (this.#pages.size > pagesKept) this.#pages.delete([...this.#pages.keys()][0]);
  }
}
