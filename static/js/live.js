// Keeps each [data-live] element up to date, and says so when it cannot.
"use strict";

(() => {
  const connection = document.getElementById("connection");
  if (!connection) return;

  const url = document.querySelector("#content [data-live]") ? location.href : connection.dataset.pulse;
  let stamp = "none";
  let timer;
  // How far the last update was behind, in milliseconds.
  let lag = 0;

  function poll() {
    clearTimeout(timer);
    if (document.hidden) return;
    htmx
      .ajax("GET", url, { source: connection, swap: "none", headers: { "KQ-Stamp": stamp } })
      .catch(() => show("lost"));
  }

  function show(state) {
    for (const notice of connection.children) notice.hidden = notice.dataset.when !== state;
  }

  function update(html) {
    const fresh = new DOMParser().parseFromString(html, "text/html");
    for (const region of document.querySelectorAll("[data-live]")) {
      const newer = fresh.getElementById(region.id);
      if (newer) morph(region, newer);
    }
    htmx.process(document.body);
    document.dispatchEvent(new Event("live:updated"));
  }

  // Signing in again changes the token that forms must carry.
  const token = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
  function renewFormTokens() {
    if (token()) for (const input of document.getElementsByName("csrfmiddlewaretoken")) input.value = token();
  }
  document.addEventListener("htmx:configRequest", ({ detail }) => (detail.headers["X-CSRFToken"] = token()));

  connection.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
    const newStamp = xhr.getResponseHeader("KQ-Stamp");
    const answered = newStamp && [200, 204, 400].includes(xhr.status);
    show(answered ? null : ({ 401: "signed-out", 403: "gone", 404: "gone" }[xhr.status] ?? "lost"));
    if (answered) {
      stamp = newStamp;
      lag = 1000 * xhr.getResponseHeader("KQ-Age");
      if (xhr.status !== 204) update(xhr.responseText);
      renewFormTokens();
    }
    // The server sets the pace for all open pages.
    clearTimeout(timer);
    timer = setTimeout(poll, 1000 * (xhr.getResponseHeader("KQ-Pause") ?? 5));
  });

  function words(seconds) {
    const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
    if (hours >= 24) return `${Math.floor(hours / 24)}d ${hours % 24}h`.replace(" 0h", "");
    if (hours) return `${hours}h ${minutes % 60}m`.replace(" 0m", "");
    return minutes ? `${minutes}m` : `${Math.floor(seconds)}s`;
  }

  // Ages count on from the server's figure, so the browser's clock may be wrong.
  const seen = new WeakMap();
  function countAges() {
    for (const time of document.querySelectorAll("time[data-age]")) {
      if (seen.get(time)?.age !== time.dataset.age) seen.set(time, { age: time.dataset.age, at: Date.now() - lag });
      const text = words(Math.max(0, Number(time.dataset.age)) + (Date.now() - seen.get(time).at) / 1000);
      morph(time.firstChild, new Text(text));
    }
  }

  countAges();
  setInterval(countAges, 1000);
  document.addEventListener("visibilitychange", poll);
  timer = setTimeout(poll, 2000);
})();
