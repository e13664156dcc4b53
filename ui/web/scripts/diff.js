// The diff of diff.html: fetches rows as they are approached, folds files, and keeps the marks for "viewed".
// `diff:drawn` tells of a file whose rows have changed.
const VIEWED = "laneherd-viewed", LAYOUT = "laneherd-layout", LASTS = 30 * 86400e3, AT_ONCE = 3;
const diff = () => document.getElementById("diff"), files = () => [...main.querySelectorAll(".diff .file")];
const viewed = () => JSON.parse(localStorage.getItem(VIEWED)) ?? {};
const known = new WeakSet(), near = new Set();
const wide = matchMedia("(min-width: 62rem)");
let fetching = 0;

// `place` is a file's body, or a gap in it.
async function show(place, what = "changes") {
  const file = place.closest(".file"), { start, stop } = place.dataset;
  const query = new URLSearchParams({ file: file.id.slice("file-".length), show: what, ...(start && { start, stop }) });
  if (place.ariaBusy) return;
  place.ariaBusy = "true";
  try {
    const response = await fetch(`${diff().dataset.source}&${query}`, { cache: "no-store" });
    if (!response.ok) throw new Error(response.statusText);
    const rows = Object.assign(document.createElement("template"), { innerHTML: await response.text() }).content;
    const body = file.querySelector(".code"), focused = place.contains(document.activeElement) && document.activeElement;
    announce(file, "diff:drawing");
    if (start) place.replaceWith(rows);
    else place.replaceChildren(rows);
    body.tabIndex = 0;
    if (focused) body.focus({ preventScroll: true });
    announce(file, "diff:drawn");
  } catch {
    say("refusal", `The lines of ${file.dataset.path} could not be fetched. Try again with its button, or load the page again.`);
  } finally {
    place.ariaBusy = null;
    place.style.minHeight = "";
  }
}

function fetchNear() {
  const distance = (body) => Math.abs(body.getBoundingClientRect().top);
  for (const body of [...near].sort((a, b) => distance(a) - distance(b)).slice(0, AT_ONCE - fetching)) {
    near.delete(body);
    approach.unobserve(body);
    if (!body.isConnected) continue;
    fetching++;
    show(body).then(() => { fetching--; delete body.dataset.wanted; fetchNear(); });
  }
}

const approach = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) near[isIntersecting ? "add" : "delete"](target);
  fetchNear();
}, { rootMargin: "1200px 0px" });

const linkTo = (file) => main.querySelector(`#tree a[href="#${file.id}"]`);
const atTheTop = new IntersectionObserver((entries) => {
  const link = entries.filter((entry) => entry.isIntersecting).map((entry) => linkTo(entry.target)).at(-1);
  if (!link) return;
  main.querySelector("#tree [aria-current]")?.removeAttribute("aria-current");
  link.ariaCurrent = "true";
  const tree = link.closest("#tree"), below = link.getBoundingClientRect().top - tree.getBoundingClientRect().top;
  if (below < 0 || below > tree.clientHeight - 30) tree.scrollTop += below - tree.clientHeight / 2;
}, { rootMargin: "-3% 0px -96% 0px" });

function fold(file, isFolded) {
  file.querySelector(".name").ariaExpanded = String(!isFolded);
  file.querySelector(".code").hidden = isFolded;
}

function countViewed() {
  const meter = document.getElementById("viewed"), marks = viewed();
  if (!meter) return;
  const seen = new Set(files().filter((file) => file.dataset.own in marks).map((file) => `#${file.id}`));
  for (const link of main.querySelectorAll("#tree a")) link.classList.toggle("viewed", seen.has(link.hash));
  meter.querySelector("progress").value = meter.querySelector("span").textContent = seen.size;
}

function markViewed(file, isViewed) {
  const marks = Object.entries(viewed()).filter(([version, time]) => version !== file.dataset.own && Date.now() - time < LASTS);
  if (isViewed) marks.push([file.dataset.own, Date.now()]);
  localStorage.setItem(VIEWED, JSON.stringify(Object.fromEntries(marks)));
  file.querySelector("header input").checked = isViewed;
  fold(file, isViewed);
  if (file.getBoundingClientRect().top < 0) file.scrollIntoView();
  countViewed();
}

function layOut(layout = localStorage.getItem(LAYOUT) ?? "split") {
  localStorage.setItem(LAYOUT, (diff().dataset.layout = layout));
  document.getElementById("layout")?.setAttribute("aria-pressed", layout === "split");
}

function goTo(file) {
  file?.scrollIntoView();
  file?.querySelector(".name").focus({ preventScroll: true });
}

function current() {
  const focused = document.activeElement.closest(".file"), box = focused?.getBoundingClientRect();
  return box?.bottom > 0 && box.top < innerHeight ? focused : files().find((file) => file.getBoundingClientRect().bottom > 40);
}

function step(by) {
  const file = current(), isAhead = !file?.contains(document.activeElement) && file?.getBoundingClientRect().top > 40;
  goTo(isAhead && by > 0 ? file : files()[files().indexOf(file) + by]);
}

addEventListener("page:patched", () => {
  if (!diff()) return;
  const marks = viewed(), tree = document.getElementById("tree");
  for (const file of files().filter((file) => !known.has(file))) {
    const body = file.querySelector(".code"), box = file.querySelector("header input");
    known.add(file);
    atTheTop.observe(file);
    if (box && (box.checked = file.dataset.own in marks)) fold(file, true);
    if (!body.dataset.wanted) continue;
    // About its height to come, so that few files are near at once, and the scroll bar tells the truth.
    if (!body.querySelector(".line")) body.style.minHeight = `${Math.min(+body.dataset.wanted + 8, 1500) * 20}px`;
    approach.observe(body);
  }
  if (tree && !known.has(tree)) known.add(Object.assign(tree, { open: wide.matches }));
  layOut();
  countViewed();
});

addEventListener("click", ({ target }) => {
  const button = target.closest(".diff button"), link = target.closest("#tree a");
  if (link) fold(document.getElementById(link.hash.slice(1)), false);
  if (button?.dataset.show) show(button.closest(".gap, .code"), button.dataset.show);
  if (button?.id === "layout") layOut(button.ariaPressed === "true" ? "unified" : "split");
  if (button?.matches(".name")) fold(button.closest(".file"), button.ariaExpanded === "true");
});
addEventListener("change", ({ target }) => target.matches(".file > header input") && markViewed(target.closest(".file"), target.checked));
wide.addEventListener("change", () => document.getElementById("tree")?.toggleAttribute("open", wide.matches));
addEventListener("diff:open", ({ target }) => fold(target, false));
// Side by side, a selection stays on the side where it began.
addEventListener("pointerdown", ({ target }) => target.closest(".diff .file")?.setAttribute("data-selects", target.closest(".removed, .twin") ? "old" : "new"));

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!diff() || event.ctrlKey || event.metaKey || event.altKey || target.closest("textarea, select, dialog[open], input:not([type=checkbox])")) return;
  const file = current();
  if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (key === "s") document.getElementById("layout")?.click();
  else if (key === "v" && file?.querySelector("header input")) {
    const isViewed = !file.querySelector("header input").checked;
    markViewed(file, isViewed);
    goTo((isViewed && files()[files().indexOf(file) + 1]) || file);
  } else if ((key === "ArrowDown" || key === "ArrowUp") && target.matches(".file .name, .code, .line")) {
    const lines = [...target.closest(".file").querySelectorAll(".code:not([hidden]) .line")];
    const next = lines[lines.indexOf(target) + (key === "ArrowDown" ? 1 : -1)];
    if (!next) return;
    Object.assign(next, { tabIndex: -1 }).focus({ preventScroll: true });
    next.scrollIntoView({ block: "nearest" });
  } else return;
  event.preventDefault();
});
