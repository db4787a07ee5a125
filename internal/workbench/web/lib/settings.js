// Remembers the person's choices, such as the theme, where the browser allows it.

/** @param {string} name */
export function setting(name) {
  try {
    return localStorage.getItem(`rea.v1.${name}`);
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {string} value
 */
export function remember(name, value) {
  try {
    localStorage.setItem(`rea.v1.${name}`, value);
  } catch {
    // Storage is off: the choice lasts as long as the page.
  }
}
