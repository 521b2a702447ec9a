// Brings an element up to date in place. Nodes that stay keep their focus, selection and open state.

export function patch(current, next) {
  if (current.isEqualNode(next)) return;
  if (current.nodeType !== Node.ELEMENT_NODE) return void (current.nodeValue = next.nodeValue);
  patchAttributes(current, next);
  if (!next.hasAttribute("data-load")) patchChildren(current, next);
}

function patchAttributes(current, next) {
  for (const name of new Set([...current.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
}

const keyOf = (node) => [node.nodeName, node.getAttribute?.("id"), node.getAttribute?.("data-load")].join(" ");

// Children pair up by id, and those without one by tag and order.
function patchChildren(current, next) {
  const unpaired = Map.groupBy([...current.childNodes].reverse(), keyOf);
  const pairs = [...next.childNodes].map((node) => [unpaired.get(keyOf(node))?.pop(), node]);
  for (const node of [...unpaired.values()].flat()) node.remove();
  let position = current.firstChild;
  for (const [kept, node] of pairs) {
    if (kept) patch(kept, node);
    // Moving an element would drop its focus, so the text between elements is what moves.
    while (kept?.nodeType === Node.ELEMENT_NODE && position?.nodeType === Node.TEXT_NODE) {
      const text = position;
      position = text.nextSibling;
      text.remove();
    }
    if (kept && kept === position) position = kept.nextSibling;
    else current.insertBefore(kept ?? node, position);
  }
}
