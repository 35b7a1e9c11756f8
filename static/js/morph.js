// Makes an element look like a newer copy of itself while keeping its nodes, which carry the focus, the
// selection, scroll positions and typed text. Children are matched by id, and otherwise in order.
"use strict";

const morph = (() => {
  const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
  const kind = (node) => `${node.nodeName}#${isElement(node) ? (node.getAttribute("id") ?? "") : ""}`;
  const hasFocus = (node) => node.contains(document.activeElement);
  const isSelected = (node) => !getSelection().isCollapsed && getSelection().containsNode(node, true);
  const isEdited = (input) => input.checked !== input.defaultChecked || input.value !== input.defaultValue;
  const hasEdits = (node) =>
    isElement(node) && [...node.querySelectorAll("input:not([type=checkbox]), textarea")].some(isEdited);
  const isTicked = (node) => isElement(node) && node.querySelector("input:checked") !== null;
  const hasErrors = (node) => isElement(node) && node.querySelector(".error") !== null;
  const inUse = (node) => [hasFocus, isSelected, hasEdits, isTicked, hasErrors].some((test) => test(node));

  function attributes(old, fresh) {
    // These two are set in the browser.
    const ours = (name) => name !== "open" && name !== "tabindex";
    for (const name of old.getAttributeNames().filter(ours)) {
      if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const name of fresh.getAttributeNames().filter(ours)) {
      if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    }
  }

  function children(old, fresh) {
    const spare = Map.groupBy(old.childNodes, kind);
    const pairs = [...fresh.childNodes].map((node) => [spare.get(kind(node))?.shift(), node]);
    const departed = new Set();
    for (const node of [...spare.values()].flat()) {
      if (isElement(node) && inUse(node)) {
        node.classList.add("departed");
        departed.add(node);
      } else node.remove();
    }
    let next = old.firstChild;
    for (const [kept, node] of pairs) {
      while (departed.has(next)) next = next.nextSibling;
      // Moving a node drops its focus and selection, so those in its way move instead.
      while (kept && next !== kept && (hasFocus(kept) || isSelected(kept))) {
        const inTheWay = next;
        next = next.nextSibling;
        if (!departed.has(inTheWay)) old.append(inTheWay);
      }
      if (kept && kept === next) next = next.nextSibling;
      else old.insertBefore(kept ?? node, next);
      if (kept) morph(kept, node);
    }
  }

  return (old, fresh) => {
    if (old.isEqualNode(fresh)) return;
    if (!isElement(old)) {
      if (!isSelected(old)) old.nodeValue = fresh.nodeValue;
    } else if (!(old.matches("form") && hasErrors(old))) {
      attributes(old, fresh);
      children(old, fresh);
    }
  };
})();
