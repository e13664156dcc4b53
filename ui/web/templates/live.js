"use strict";
const KEY = "laneherd-key", VERSION = "laneherd-version";
const NO_ANSWER = "The engine did not answer, so that may not have been done.";
const main = document.getElementById("main");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let version = "", reading = new AbortController(), heard = new Date(), stirred = 0;

function say(id, text) {
  Object.assign(document.getElementById(id), { textContent: text, hidden: !text });
}

async function post(url, key, body) {
  const headers = { [KEY]: key ?? "", "content-type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok) return answer;
  throw new Error(answer?.cause ? `${answer.cause}. Next: ${answer.next}` : answer?.detail ?? NO_ANSWER);
}

// In place, so that focus, selection, typed text and what is unfolded all stay.
function morph(old, fresh) {
  const named = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const [id, child] of named) if (!wanted.has(id)) child.remove();
  let at = old.firstChild;
  for (const next of [...fresh.childNodes]) {
    // Passing over what has no id keeps an element that has one from being moved, which would blur it.
    while (at && !at.id && named.has(next.id)) { const gone = at; at = at.nextSibling; gone.remove(); }
    const same = next.id ? named.get(next.id) : at && !at.id && at.nodeName === next.nodeName ? at : null;
    if (same && same === at) at = at.nextSibling;
    else old.insertBefore(same ?? next, at);
    if (same && !same.isEqualNode(next)) update(same, next);
  }
  while (at) { const gone = at; at = at.nextSibling; gone.remove(); }
}

function update(old, fresh) {
  if (!old.attributes) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (name !== "open") old.setAttribute(name, value);
  morph(old, fresh);
}

async function follow() {
  for (;;) {
    while (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
    const { signal } = (reading = new AbortController());
    try {
      const limit = AbortSignal.any([signal, AbortSignal.timeout(45000)]);
      const response = await fetch(location.href, { headers: { [VERSION]: version }, signal: limit });
      if ([401, 409].includes(response.status)) return location.reload();
      if (response.status === 200) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        const before = [...main.querySelectorAll("#ready li")].map((row) => row.id + row.offsetTop).join();
        morph(main, page.getElementById("main"));
        if (before !== [...main.querySelectorAll("#ready li")].map((row) => row.id + row.offsetTop).join()) stirred = Date.now();
        document.title = page.title;
        version = response.headers.get(VERSION);
      } else if (response.status !== 204) throw new Error(response.statusText);
      heard = new Date();
      say("stale", "");
      // The page shows by now whether it was.
      if (response.status === 200 && document.getElementById("refusal").textContent === NO_ANSWER) say("refusal", "");
      await pause(150);
    } catch {
      if (signal.aborted) continue;
      say("stale", `The engine does not answer. This page is as of ${heard.toLocaleTimeString()}.`);
      version = "";
      await pause(2000);
    }
  }
}

async function signIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get("sign-in");
  if (!code) return;
  history.replaceState(null, "", location.pathname);
  try {
    localStorage.setItem(KEY, (await post("/board/sign-in", code, {})).key);
    location.reload();
  } catch (error) {
    if (!("live" in main.dataset)) say("refusal", error.message);
  }
}

addEventListener("submit", async (event) => {
  const form = event.target, fields = Object.fromEntries(new FormData(form, event.submitter));
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (form.method !== "post" || form.ariaBusy || (question && !confirm(question))) return;
  if (Date.now() - stirred < 500) return say("refusal", "The list moved just as you pressed, so nothing was launched.");
  form.ariaBusy = "true";
  say("refusal", "");
  try {
    await post(form.action, localStorage.getItem(KEY), fields);
  } catch (error) {
    say("refusal", error.message);
  }
  form.ariaBusy = null;
});

addEventListener("input", ({ target: { form } }) => {
  if (form?.method !== "get") return;
  history.replaceState(null, "", `?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
  reading.abort();
});

addEventListener("keydown", (event) => {
  const search = main.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// A browser has six connections for all tabs of one origin.
addEventListener("visibilitychange", () => document.hidden && reading.abort());
addEventListener("hashchange", signIn);
signIn().then(() => "live" in main.dataset && follow());
