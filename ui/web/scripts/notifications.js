// Shows on every page how many requests are open, and notifies of a new one. One tab at a time asks the engine, and
// tells the others through the browser's storage, which thereby also has what has been notified of.
const WAITING = "laneherd-waiting", WANTED = "laneherd-notify", RECENT = 120e3;
const button = document.getElementById("notify"), shown = new Map();
const known = () => JSON.parse(localStorage.getItem(WAITING)) ?? { requests: [], time: 0 };
const isOn = () => window.Notification?.permission === "granted" && localStorage.getItem(WANTED) === "yes";

function show() {
  const { requests, time } = known(), count = Date.now() - time < RECENT ? requests.length : 0;
  document.title = (count ? `(${count}) ` : "") + document.title.replace(/^\(\d+\) /, "");
  say("count", count ? String(count) : "");
  button.ariaPressed = isOn();
  button.lastChild.textContent = isOn() ? "Notifying" : "Notify me";
  for (const [key, notification] of shown) {
    if (!requests.some((request) => request.key === key)) { notification.close(); shown.delete(key); }
  }
}

function notify({ key, title, body, url }) {
  try {
    const notification = new Notification(title, { body, tag: key });
    notification.addEventListener("click", () => { window.focus(); location.assign(url); });
    shown.set(key, notification);
  } catch {
    localStorage.removeItem(WANTED);
    say("refusal", "This browser lets no page notify. A chat channel can tell you instead.");
  }
}

async function watch(signal) {
  // What came while no page was open is on the page that has just been opened, and is no news.
  let seen = "", isNews = Date.now() - known().time < RECENT;
  while (!signal.aborted) {
    try {
      const limit = AbortSignal.any([signal, AbortSignal.timeout(45000)]);
      const response = await fetch("/board/waiting", { headers: { [VERSION]: seen }, signal: limit, cache: "no-store" });
      if (!response.ok) throw new Error(response.statusText);
      const answer = response.status === 200 ? await response.json() : null, before = known().requests;
      const requests = answer ?? before, keys = new Set(before.map(({ key }) => key));
      localStorage.setItem(WAITING, JSON.stringify({ requests, time: Date.now() }));
      if (isNews && isOn()) requests.filter(({ key }) => !keys.has(key)).forEach(notify);
      [seen, isNews] = [response.headers.get(VERSION) ?? seen, true];
      show();
      await pause(250);
    } catch {
      if (!signal.aborted) await pause(3000);
    }
  }
}

// A tab that comes into view takes over, since the browser may have frozen the one that was asking.
let turn = new AbortController();
function lead(steal) {
  turn.abort();
  const own = (turn = new AbortController()), { signal } = own;
  if (!navigator.locks) return void (document.hidden || watch(signal));
  navigator.locks.request(WAITING, steal ? { steal } : { signal }, () => watch(signal)).catch(() => own === turn && lead(false));
}

async function toggle() {
  const wanted = !isOn() && (await Notification.requestPermission());
  localStorage.setItem(WANTED, wanted === "granted" ? "yes" : "no");
  if (wanted === "granted") say("outcome", "This browser tells you of each new request, as long as one of these pages is open.");
  else if (wanted) say("refusal", "The browser does not allow notifications from this address. Its settings for this site can change that.");
  show();
}

if ("live" in main.dataset) {
  button.hidden = !(window.Notification && navigator.locks);
  button.addEventListener("click", toggle);
  addEventListener("storage", ({ key }) => [WAITING, WANTED].includes(key) && show());
  addEventListener("page:patched", show);
  addEventListener("visibilitychange", () => (!document.hidden || !navigator.locks) && lead(true));
  lead(!document.hidden);
}
