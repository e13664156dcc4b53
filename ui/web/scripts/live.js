"use strict";
// Keeps a page current, and sends its forms. Other scripts use the names declared here, and listen on `window` for:
//   page:patching   before a patch; detail is the fresh <main>
//   page:patched    after each patch, and once when the page has loaded
//   form:sending    from a form; detail is its fields, which may be changed; preventDefault() sends nothing
//   form:sent       when the engine has accepted a form; event.form is that, and detail the answer
// A patch leaves alone an element with `data-own` that a script has added. One from the server, which also needs an id,
// is left alone until that attribute's value changes, and is then replaced. `data-keep` names attributes to spare.
const KEY = "laneherd-key", VERSION = "laneherd-version";
const NO_ANSWER = "The engine did not answer, so that may not have been done.";
const main = document.getElementById("main");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let version = "", reading = new AbortController(), heard = new Date();

function say(id, text) {
  Object.assign(document.getElementById(id), { textContent: text, hidden: !text });
}

function announce(target, name, detail) {
  return target.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, cancelable: true }));
}

async function post(url, body, key = localStorage.getItem(KEY)) {
  const headers = { [KEY]: key ?? "", "content-type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok) return answer;
  throw new Error(answer?.cause ? `${answer.cause}. Next: ${answer.next}` : answer?.detail ?? NO_ANSWER);
}

const served = new WeakSet(main.querySelectorAll("[data-own]"));
const isOwn = (node) => node.nodeType === Node.ELEMENT_NODE && node.hasAttribute("data-own");

// In place, so that focus, selection, typed text and what is unfolded all stay.
function morph(old, fresh) {
  const named = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const isAdded = (node) => isOwn(node) && !served.has(node) && !(node.id && wanted.has(node.id));
  const from = (node) => { while (node && isAdded(node)) node = node.nextSibling; return node; };
  for (const [id, child] of named) if (!wanted.has(id) && !isAdded(child)) child.remove();
  let at = from(old.firstChild);
  const drop = () => { const gone = at; at = from(at.nextSibling); gone.remove(); };
  for (const next of [...fresh.childNodes]) {
    // Passing over what has no id keeps an element that has one from being moved, which would blur it.
    while (at && !at.id && named.has(next.id)) drop();
    const same = next.id ? named.get(next.id) : at && !at.id && at.nodeName === next.nodeName ? at : null;
    if (same && same === at) at = from(at.nextSibling);
    else old.insertBefore(same ?? next, at);
    if (same && isOwn(same)) { if (same.dataset.own !== next.dataset.own) same.replaceWith(next); }
    else if (same && !same.isEqualNode(next)) update(same, next);
  }
  while (at) drop();
}

function update(old, fresh) {
  if (!old.attributes) return void (old.nodeValue = fresh.nodeValue);
  const kept = ["open", "aria-busy", "tabindex", ...(fresh.dataset.keep ?? "").split(" ")];
  for (const name of old.getAttributeNames()) if (!kept.includes(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (!kept.includes(name)) old.setAttribute(name, value);
  morph(old, fresh);
}

function patch(fresh) {
  const focused = document.activeElement, around = [];
  for (let each = focused; main.contains(each); each = each.parentElement) around.push(each);
  for (const each of fresh.querySelectorAll("[data-own]")) served.add(each);
  announce(window, "page:patching", fresh);
  morph(main, fresh);
  if (around.length && document.activeElement !== focused) {
    // What had the focus has moved or gone. The keyboard goes on from there, and not from the top of the page.
    const heir = (focused.id && document.getElementById(focused.id)) || (focused.isConnected && focused)
      || main.querySelector("[data-focus]") || around.find((each) => each.isConnected);
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: !heir.matches("[data-focus]") });
  }
  announce(window, "page:patched");
}

async function follow() {
  for (;;) {
    while (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
    const { signal } = (reading = new AbortController());
    try {
      const limit = AbortSignal.any([signal, AbortSignal.timeout(45000)]);
      // The browser's cache would let only one window at a time ask for an address.
      const response = await fetch(location.href, { headers: { [VERSION]: version }, signal: limit, cache: "no-store" });
      if ([401, 404, 409].includes(response.status)) return location.reload();
      if (response.status === 200) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        document.title = page.title;
        patch(page.getElementById("main"));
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
    localStorage.setItem(KEY, (await post("/board/sign-in", {}, code)).key);
    location.reload();
  } catch (error) {
    if (!("live" in main.dataset)) say("refusal", error.message);
  }
}

// An answer may have `said`, a sentence to show, and `go`, a page to go to.
addEventListener("submit", async (event) => {
  const form = event.target, fields = Object.fromEntries(new FormData(form, event.submitter));
  if (form.method === "dialog" || event.submitter?.formMethod === "dialog" || event.defaultPrevented) return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (form.method !== "post" || form.ariaBusy || (question && !confirm(question))) return;
  say("refusal", "");
  say("outcome", "");
  if (!announce(form, "form:sending", fields)) return;
  form.ariaBusy = "true";
  try {
    const answer = await post(event.submitter?.getAttribute("formaction") ?? form.getAttribute("action"), fields);
    // A patch may have taken the form away by now, and its event would reach nobody.
    const sent = Object.assign(new CustomEvent("form:sent", { detail: answer, bubbles: true }), { form });
    (form.isConnected ? form : window).dispatchEvent(sent);
    say("outcome", answer?.said ?? "");
    if (answer?.go) location.assign(answer.go);
  } catch (error) {
    say("refusal", error.message);
  }
  form.ariaBusy = null;
});

for (const id of ["refusal", "outcome"]) {
  document.getElementById(id).addEventListener("click", () => getSelection().isCollapsed && say(id, ""));
  addEventListener("keydown", ({ key }) => key === "Escape" && say(id, ""));
}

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
addEventListener("DOMContentLoaded", () => announce(window, "page:patched"));
signIn().then(() => "live" in main.dataset && follow());
