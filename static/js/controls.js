// The few controls that HTML does not have.
"use strict";

(() => {
  const root = document.documentElement;
  const theme = document.getElementById("theme");
  if (theme) {
    const label = () => (theme.textContent = `Theme: ${root.dataset.theme}`);
    label();
    theme.addEventListener("click", () => {
      root.dataset.theme = { system: "dark", dark: "light" }[root.dataset.theme] ?? "system";
      localStorage.setItem("console-theme", root.dataset.theme);
      label();
    });
  }

  document.querySelector(".menu")?.addEventListener("click", ({ target }) => {
    target.ariaExpanded = String(target.ariaExpanded === "false");
  });

  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey) return;
    if (event.target.matches("input:not([type=checkbox]), textarea, select")) return;
    event.preventDefault();
    document.getElementById("find")?.focus();
  });

  const boxes = () => [...document.querySelectorAll("tbody input[type=checkbox]")];
  function countSelected() {
    const [count, all] = [boxes().filter((box) => box.checked).length, document.getElementById("select-all")];
    for (const label of document.querySelectorAll("[data-selected]")) label.textContent = `${count} selected`;
    if (all) Object.assign(all, { checked: count > 0, indeterminate: count > 0 && count < boxes().length });
  }
  document.addEventListener("change", ({ target }) => {
    if (target.id === "select-all") for (const box of boxes()) box.checked = target.checked;
    countSelected();
  });
  document.addEventListener("live:updated", countSelected);
  window.addEventListener("pageshow", countSelected);

  // Only a table that overflows is a stop for the keyboard.
  function reachOverflow() {
    for (const box of document.querySelectorAll(".scroll")) if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  }
  document.addEventListener("live:updated", reachOverflow);
  window.addEventListener("pageshow", reachOverflow);

  // A row of limits shows the use of whichever resource and pool it now names.
  document.getElementById("limits")?.addEventListener("input", ({ target }) => {
    const row = target.closest(".limit");
    const [resource, pool] = ["resource", "pool"].map((part) => row.querySelector(`[name$=${part}]`)?.value.trim());
    const name = pool ? `${resource}@${pool}` : resource;
    const use = new Map(Object.entries(JSON.parse(document.getElementById("limit-use").textContent)));
    row.querySelector(".use").textContent = use.get(name) ?? "";
    if (resource) row.ariaLabel = name;
  });

  // An answer to earlier input must not stay beside what is typed now.
  for (const failure of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(failure, ({ detail: { target } }) => {
      if (target?.id !== "preview") return;
      const text = "The preview failed. Change a value to try again.";
      target.replaceChildren(Object.assign(document.createElement("p"), { className: "notice bad", textContent: text }));
    });
  }

  document.querySelector("[aria-invalid=true]")?.focus();
})();
