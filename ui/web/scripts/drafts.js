// Keeps what is typed into a <textarea> that has an id, until its form has been accepted. `data-draft` names a draft that
// several addresses share, or is "off". Words whose box has left the page are shown above it.
const PREFIX = "laneherd-draft:", LASTS = 14 * 86400e3;
const here = () => location.pathname + location.search;
const boxesIn = (root) => [...root.querySelectorAll("textarea[id]:not([data-draft=off])")];
const keyOf = (box) => PREFIX + (box.dataset.draft ?? `${here()}#${box.id}`);
const stored = (key) => JSON.parse(localStorage.getItem(key));
const known = new WeakSet(), sending = new WeakMap();

function restore() {
  const boxes = boxesIn(main), keys = new Set(boxes.map(keyOf)), unsent = document.getElementById("unsent");
  for (const box of boxes.filter((box) => !known.has(box))) {
    known.add(box);
    box.value = stored(keyOf(box))?.text ?? box.value;
  }
  const all = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  for (const key of all) if (Date.now() - stored(key).time > LASTS) localStorage.removeItem(key);
  const lost = all.filter((key) => !keys.has(key) && stored(key)?.page === here());
  if (unsent.dataset.keys === lost.join()) return;
  unsent.dataset.keys = lost.join();
  unsent.replaceChildren(...lost.map(card));
}

function card(key) {
  const made = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const discard = made("button", { className: "small", textContent: "Discard" }), whole = made("div", { className: "banner" });
  discard.addEventListener("click", () => { localStorage.removeItem(key); restore(); main.focus(); });
  const heading = made("p", { className: "heading" });
  heading.append(made("strong", { textContent: "You wrote this here, and it was not sent" }), discard);
  whole.append(heading, made("pre", { textContent: stored(key).text }));
  return whole;
}

addEventListener("input", ({ target }) => {
  if (!boxesIn(main).includes(target)) return;
  if (!target.value.trim()) return localStorage.removeItem(keyOf(target));
  localStorage.setItem(keyOf(target), JSON.stringify({ text: target.value, page: here(), time: Date.now() }));
});
addEventListener("form:sending", ({ target }) => {
  sending.set(target, boxesIn(main).filter((box) => box.form === target).map((box) => [box, box.value]));
});
addEventListener("form:sent", ({ form }) => {
  for (const [box, text] of sending.get(form) ?? []) {
    // More may have been typed while the answer was on its way.
    if (box.value !== text) continue;
    box.value = "";
    localStorage.removeItem(keyOf(box));
  }
  restore();
});
addEventListener("page:patched", restore);
addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea[data-sends]")) target.form.requestSubmit();
});
// Whoever unfolds a form is about to type into it.
addEventListener("toggle", ({ target }) => {
  const form = target.open && target.matches(".sorting, .sorting *") && target.querySelector("form");
  if (!form) return;
  form.querySelector("textarea").focus({ preventScroll: true });
  form.scrollIntoView({ block: "center" });
}, true);
