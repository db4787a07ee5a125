// Turns a list of paths into a tree.

/**
 * @template T
 * @typedef {{name: string, path: string, item?: T, parent?: Branch<T>, children: Branch<T>[]}} Branch
 */

/**
 * A container's entries, as in app.zip!/lib, hang below the container itself. Folders come first.
 * @template T
 * @param {readonly T[]} items
 * @param {(item: T) => string} pathOf
 */
export function treeOf(items, pathOf) {
  /** @type {Branch<T>} */
  const top = { name: "", path: "", children: [] };
  /** @type {Map<string, Branch<T>>} */
  const byPath = new Map();
  for (const item of items) {
    const whole = pathOf(item);
    let parent = top;
    for (const { 0: name, index } of whole.matchAll(/[^/]+?(?=!?\/|$)/g)) {
      if (name === "!" && index > 0 && whole[index - 1] !== "/") continue;
      const path = whole.slice(0, index + name.length);
      let branch = byPath.get(path);
      if (!branch || (branch.item && path === whole)) { // an archive may hold one name twice
        branch = { name, path, parent: parent === top ? undefined : parent, children: [] };
        parent.children.push(branch);
        byPath.set(path, branch);
      }
      parent = branch;
    }
    parent.item = item;
  }
  const order = new Intl.Collator("en", { numeric: true }).compare;
  /** @param {Branch<T>} branch */
  const rank = (branch) => (branch.children.length ? 0 : 1);
  for (const { children } of [top, ...byPath.values()]) children.sort((a, b) => rank(a) - rank(b) || order(a.name, b.name));
  return { roots: top.children, byPath };
}

/**
 * @template T
 * @param {Branch<T>} branch
 */
export function ancestry(branch) {
  const path = [branch];
  for (let above = branch.parent; above; above = above.parent) path.push(above);
  return path.reverse();
}
