export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// morph makes an element's children like another's, and keeps every node that it
// can. So focus, selection, scroll positions and typed text outlive an update.
export function morph(target, source) {
  const keyed = new Map();
  for (const child of target.children) {
    if (keyOf(child)) keyed.set(keyOf(child), child);
  }
  const wanted = [...source.childNodes];
  const stays = new Set(wanted.map(keyOf));
  for (const [key, child] of keyed) {
    if (!stays.has(key)) child.remove();
  }

  let cursor = target.firstChild;
  for (const next of wanted) {
    const key = keyOf(next);
    const old = key ? keyed.get(key) : cursor && !keyOf(cursor) && cursor;
    keyed.delete(key);
    if (!old || old.nodeName !== next.nodeName) {
      target.insertBefore(next, cursor);
      continue;
    }
    if (old === cursor) cursor = cursor.nextSibling;
    else target.insertBefore(old, cursor);
    update(old, next);
  }
  while (cursor) {
    const after = cursor.nextSibling;
    cursor.remove();
    cursor = after;
  }
}

// An action is its own key, so one under the pointer never turns into another.
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return null;
  return node.getAttribute("id") ?? node.dataset.key ?? (node.dataset.action ? node.getAttribute("href") : null);
}

function update(old, next) {
  if (old.isEqualNode(next)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = next.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (!next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morph(old, next);
}
