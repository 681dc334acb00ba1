// Keeps the live part of a page fresh, and works its buttons. The server writes all the markup.
"use strict";

(() => {
  const LEAST_PAUSE_MS = 2000;
  const MESSAGE_MS = 8000;
  const ANSWER_MS = 30000;
  const live = document.getElementById("rq-live");
  // Without the user name and password that a URL may hold, which fetch refuses.
  const absolute = (path) => location.origin + path;
  let messageTimer;
  let latestRequest = 0;

  function notify(id, text) {
    const notice = document.getElementById(id);
    notice.textContent = text;
    notice.hidden = !text;
  }

  function say(text) {
    notify("rq-message", text);
    clearTimeout(messageTimer);
    messageTimer = setTimeout(notify, MESSAGE_MS, "rq-message", "");
  }

  // What must stand still, and why. Rows may not move under a selection. Nor may they move under a pointer that could
  // end one, even just after it has, so all that is above such a row stands still too.
  function inUse() {
    const aimedAt = live.querySelector("td:hover button")?.closest("section");
    if (aimedAt) {
      const isHeld = (node) => node === aimedAt || node.compareDocumentPosition(aimedAt) === Node.DOCUMENT_POSITION_FOLLOWING;
      return [isHeld, "Rows stand still while the pointer is on a button."];
    }
    const selection = getSelection();
    const start = selection.isCollapsed ? null : selection.anchorNode;
    const selected = (start instanceof Element ? start : start?.parentElement)?.closest("#rq-live section");
    if (selected) return [(node) => node === selected, "The card with selected text is not being updated."];
    return [() => false, ""];
  }

  const keyOf = (node) => `${node.nodeName} ${node.id || node.dataset?.key || ""}`;

  // Make `old` like `fresh`. The nodes that they share stay in place, and so keep their focus and scroll.
  function update(old, fresh, isHeld) {
    if (isHeld(old)) return;
    if (!(old instanceof Element)) {
      if (old.data !== fresh.data) old.data = fresh.data;
      return;
    }
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

    const unmatched = new Map();
    for (const node of old.childNodes) unmatched.set(keyOf(node), [...(unmatched.get(keyOf(node)) ?? []), node]);
    const pairs = [...fresh.childNodes].map((node) => [unmatched.get(keyOf(node))?.shift(), node]);
    for (const node of [...unmatched.values()].flat()) node.remove();
    let next = old.firstChild;
    for (const [kept, node] of pairs) {
      // Moving an element would cost it its state, so the text between elements moves instead.
      while (kept instanceof Element && next instanceof Text) next = next.nextSibling;
      if (kept && kept === next) next = next.nextSibling;
      else old.insertBefore(kept ?? node, next);
      if (kept) update(kept, node, isHeld);
    }
  }

  // The live part as the server has it now, or else why not.
  async function fetchLive() {
    try {
      const response = await fetch(absolute(location.pathname + location.search), { signal: AbortSignal.timeout(ANSWER_MS) });
      if (response.status === 401) return "Flower asks for a new login";
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const refusal = live.querySelector("#rq-refusal") ? null : page.getElementById("rq-refusal");
      return refusal?.textContent ?? page.getElementById("rq-live") ?? `Flower answers with status ${response.status}`;
    } catch {
      return "Flower does not answer";
    }
  }

  async function refresh(evenInUse) {
    const request = ++latestRequest;
    const fresh = await fetchLive();
    if (request !== latestRequest) return;
    if (typeof fresh === "string") return notify("rq-stale", `This page is out of date. ${fresh}`);
    // A page that was loaded as a refusal lacks the heading and the title of the real one.
    if (live.querySelector("#rq-refusal") && !fresh.querySelector("#rq-refusal")) return location.reload();
    const [isHeld, why] = evenInUse ? [() => false, ""] : inUse();
    const focused = document.activeElement;
    update(live, fresh, isHeld);
    if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
    if (why) live.dataset.refresh = ""; // it has yet to catch up
    notify("rq-stale", why);
  }

  async function keepFresh() {
    const started = performance.now();
    if (!document.hidden && "refresh" in live.dataset) await refresh(false);
    // However slow a search of a large store is, an open tab takes at most a twentieth of Redis's time.
    setTimeout(keepFresh, Math.min(ANSWER_MS, Math.max(LEAST_PAUSE_MS, 20 * (performance.now() - started))));
  }

  async function terminate(button) {
    let hasEnded = false;
    button.disabled = true;
    try {
      const response = await fetch(absolute(button.dataset.terminate), {
        method: "POST",
        headers: { "X-XSRFToken": decodeURIComponent(document.cookie.match(/(?:^|; )_xsrf=([^;]*)/)?.[1] ?? "") },
        body: new URLSearchParams({ lease: button.dataset.lease }),
      });
      if (response.status === 401) say("Not terminated: that needs the login that Flower printed when it started.");
      else say((await response.json()).message);
      hasEnded = response.ok;
    } catch {
      say("Not terminated: Flower refused, or does not answer.");
    }
    button.disabled = hasEnded;
    if (hasEnded) button.textContent = "Ended";
    await refresh(false);
  }

  document.addEventListener("click", (event) => {
    const { target } = event;
    if (target.dataset?.terminate) terminate(target);
    if (target.matches("[data-in-place]") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      history.replaceState(null, "", target.getAttribute("href"));
      refresh(true).then(() => target.closest("section")?.querySelector(".rq-scroll")?.scrollTo(0, 0));
    }
  });
  setTimeout(keepFresh, LEAST_PAUSE_MS);
})();
