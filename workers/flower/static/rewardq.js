// Keeps the live part of a page fresh, and works its Terminate buttons. The server writes all the markup.
"use strict";

(() => {
  const LEAST_PAUSE_MS = 2000;
  const message = document.getElementById("rq-message");
  const live = () => document.getElementById("rq-live");
  // Without the user name and password that a URL may hold, which fetch refuses.
  const absolute = (path) => location.origin + path;
  let unreachable = false;

  function say(text) {
    message.textContent = text;
    message.hidden = !text;
  }

  // Rows must not move under a pointer that is about to end one of them, nor under a selection.
  function inUse() {
    const selection = getSelection();
    return live().querySelector("button:hover") || (!selection.isCollapsed && live().contains(selection.anchorNode));
  }

  async function refresh(evenInUse) {
    let fresh = null;
    try {
      const response = await fetch(absolute(location.pathname + location.search));
      fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("rq-live");
    } catch {
      // Told below.
    }
    if (!fresh || unreachable) say(fresh ? "" : "Flower does not answer, so this page is out of date.");
    unreachable = !fresh;
    if (!fresh || (inUse() && !evenInUse)) return;
    const scrolled = [...live().querySelectorAll(".rq-scroll")].map((list) => [list.id, list.scrollTop]);
    live().replaceWith(fresh);
    for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo(0, top);
  }

  async function keepFresh() {
    const started = performance.now();
    if (!document.hidden && "refresh" in live().dataset) await refresh(false);
    // However slow a search of a large store is, an open tab takes at most a twentieth of Redis's time.
    setTimeout(keepFresh, Math.min(60000, Math.max(LEAST_PAUSE_MS, 20 * (performance.now() - started))));
  }

  async function terminate(button) {
    button.disabled = true;
    try {
      const response = await fetch(absolute(button.dataset.terminate), {
        method: "POST",
        headers: { "X-XSRFToken": decodeURIComponent(document.cookie.match(/(?:^|; )_xsrf=([^;]*)/)?.[1] ?? "") },
        body: new URLSearchParams({ lease: button.dataset.lease }),
      });
      if (response.status === 401) say("Not terminated: that needs the login that Flower printed when it started.");
      else say((await response.json()).message);
    } catch {
      say("Not terminated: Flower refused, or does not answer.");
    }
    await refresh(true);
  }

  document.addEventListener("click", (event) => {
    if (event.target.dataset?.terminate) terminate(event.target);
  });
  setTimeout(keepFresh, LEAST_PAUSE_MS);
})();
