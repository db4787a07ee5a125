// Where the person is in the binary. The URL, the server's cursor and every panel follow it.
import { call } from "../../lib/api.js";
import { state } from "../../lib/events.js";
import { go, note, route } from "../../lib/router.js";
import { report } from "../../lib/states.js";

/** @import { Address, AddressContext, Named, Segment } from "./results.js" */
/** @import { Word } from "./words.js" */

/**
 * A main part of the frame, such as the code or the graph. It is made with the desk, and a signal that aborts when it is replaced.
 * @typedef {object} Panel
 * @property {HTMLElement} element
 * @property {(place: AddressContext) => Promise<unknown>} show
 * @property {(place: AddressContext) => Promise<unknown>} refresh Names or comments have changed. The person's position stays.
 * @property {() => void} focus
 */

/** Browsers limit how often the URL may change. */
const noteEvery = 350;

/**
 * @param {string} address An address or a name.
 * @param {AbortSignal} [signal]
 * @returns {Promise<AddressContext>}
 */
export const inspect = (address, signal) => call("inspect_address_context", { address }, { signal, retain: false });

/**
 * The function that a place is in, or else the place itself.
 * @param {AddressContext} place
 */
export const ownerOf = (place) => place.procedure.value ?? { address: place.address, name: place.name.value ?? place.address };

/** It fires "move" when the address changes, "pick" when the word does, and "subject" when a panel names what is on show. */
export class Desk extends EventTarget {
  /** @type {Address} */
  address = state.cursor;
  /** @type {Word | null} The word that the person last pointed at. */
  word = null;
  /** @type {Segment[]} */
  segments = [];
  /** @type {Promise<unknown>} Settles when the place that the URL names is on show. */
  arrived = Promise.resolve();
  #noting = 0;
  #telling = false;

  /** @param {AbortSignal} signal Aborts when the person leaves the binary's views. */
  constructor(signal) {
    super();
    this.signal = signal;
    signal.addEventListener("abort", () => this.leave());
  }

  /**
   * Moves the cursor within what is on show.
   * @param {Address} address
   */
  move(address) {
    this.address = address;
    this.#noting ||= setTimeout(() => this.settle(), noteEvery);
    this.tellServer();
    this.dispatchEvent(new Event("move"));
  }

  /** @param {Word | null} word */
  pick(word) {
    if (word === this.word) return;
    this.word = word;
    this.dispatchEvent(new Event("pick"));
  }

  /** @param {Named} subject What the bytes at the cursor are part of. References and names are then about it. */
  about(subject) {
    this.pick({ text: subject.name, kind: "global", target: subject.address });
    this.dispatchEvent(new CustomEvent("subject", { detail: subject }));
  }

  /**
   * Goes to another place, from which Back returns to this one.
   * @param {string} at An address or a name.
   * @param {string} [view]
   */
  follow(at, view = route().view === "overview" ? "code" : route().view) {
    if (this.#noting) this.settle();
    go(view, { at });
  }

  /** Writes the address into the URL now. */
  settle() {
    this.leave();
    note({ at: this.address });
  }

  /** The URL has changed, so what was due to be written into the old one is dropped. */
  leave() {
    clearTimeout(this.#noting);
    this.#noting = 0;
  }

  /** Sends one move at a time, so that the last one is the one that stays. */
  async tellServer() {
    if (this.#telling) return;
    this.#telling = true;
    for (let told = ""; told !== this.address; ) {
      told = this.address;
      await call("goto_address", { address: told }, { retain: false }).catch((error) => this.signal.aborted || report(error));
    }
    this.#telling = false;
  }
}
