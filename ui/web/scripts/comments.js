// Comments on the lines of a request's diff. They stay in this browser, with every key that is typed, until they are sent.
const PREFIX = "laneherd-comments:", LASTS = 30 * 86400e3, MOST_QUOTED = 500;
const form = () => document.getElementById("decision"), key = () => PREFIX + form().dataset.draft;
const all = () => JSON.parse(localStorage.getItem(key())) ?? [];
const mayComment = () => form()?.matches("[data-comments]:not(.closed)");
// The notes that are on the page, by their comment and their place. One that is being edited is never drawn anew.
const notes = new Map();
let sent = [], writing = null;

function made(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const button = (label, onclick, className = "small quiet") => made("button", { type: "button", className, onclick }, label);

function keep(comments) {
  if (comments.length) localStorage.setItem(key(), JSON.stringify(comments));
  else localStorage.removeItem(key());
}

function write(comment, text) {
  const others = all().filter(({ id }) => id !== comment.id);
  keep(text.trim() ? [...others, { ...comment, text, time: Date.now() }] : others);
}

function placeOf(line) {
  const side = line.matches(".removed") ? "old" : "new", copy = line.querySelector("code").cloneNode(true);
  copy.querySelector("small")?.remove();
  const code = [...copy.textContent.slice(0, 2 * MOST_QUOTED)];
  const cut = code.length > MOST_QUOTED ? "…" : "";
  return { side, line: +line.querySelector(`[data-${side}]`).dataset[side], code: code.slice(0, MOST_QUOTED).join("") + cut };
}

// In another version of its file, such as another phase's, a comment is shown only at a line that is surely the same.
function lineOf(comment) {
  const file = document.getElementById(comment.file);
  if (!file) return null;
  const lines = [...file.querySelectorAll(comment.side === "old" ? ".line.removed" : ".line:not(.removed)")];
  if (file.dataset.own === comment.version) return lines.find((line) => line.querySelector(`[data-${comment.side}="${comment.line}"]`));
  const same = lines.filter((line) => line.querySelector("code").textContent === comment.code);
  return same.length === 1 ? same[0] : same.find((line) => placeOf(line).line === comment.line);
}

function about(comment, isListed) {
  if (!isListed) return made("span", {}, `${comment.side === "old" ? "Removed line" : "Line"} ${comment.line} · not sent yet`);
  const link = made("a", { href: `${comment.page}#${comment.file}` }, `${comment.path}:${comment.line}`);
  link.addEventListener("click", (event) => {
    const line = lineOf(comment);
    if (!line) return;
    event.preventDefault();
    announce(line.closest(".file"), "diff:open");
    showList(false);
    focusOn(line).scrollIntoView({ block: "center" });
  });
  return made("span", {}, link, comment.part ? ` in ${comment.part}` : "");
}

function focusOn(line) {
  Object.assign(line, { tabIndex: -1 }).focus({ preventScroll: true });
  return line;
}

function leave(note) {
  const line = note.closest(".line");
  delete note.dataset.editing;
  draw();
  if (line) focusOn(line);
  else (main.querySelector("#comment-count button") ?? form().querySelector("button, a")).focus();
}

function fill(note, comment, isListed) {
  const remove = () => { write(comment, ""); leave(note); };
  note.dataset.text = comment.text;
  note.replaceChildren(
    made("p", { className: "about" }, about(comment, isListed), button("Edit", () => edit(note, comment, isListed)), button("Remove", remove)),
    ...(isListed ? [made("pre", {}, comment.code)] : []),
    made("p", { className: "written" }, comment.text),
  );
}

function edit(note, comment, isListed) {
  const box = made("textarea", { value: comment.text, placeholder: "What should change here?", ariaLabel: `Comment on line ${comment.line}` });
  const close = (text) => { write(comment, text); delete note.dataset.text; leave(note); };
  box.addEventListener("input", () => { write(comment, box.value); draw(); });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" && !(event.key === "Enter" && (event.ctrlKey || event.metaKey))) return;
    event.preventDefault();
    event.stopPropagation();
    close(box.value);
  });
  note.dataset.editing = "";
  const buttons = [button("Cancel", () => close(comment.text)), button("Add comment", () => close(box.value), "small")];
  if (comment.text) buttons[1].textContent = "Save";
  note.replaceChildren(made("p", { className: "about" }, about(comment, isListed)), box, made("p", { className: "buttons" }, ...buttons));
  box.focus();
}

function noteFor(comment, isListed) {
  const name = `${comment.id}/${isListed}`;
  if (!notes.has(name)) notes.set(name, { comment, isListed, note: made("div", { className: "note" }) });
  const { note } = notes.get(name);
  if (!("editing" in note.dataset) && note.dataset.text !== comment.text) fill(note, comment, isListed);
  return note;
}

function begin(line) {
  const file = line.closest(".file"), place = placeOf(line), { path, oldPath, own } = file.dataset;
  const empty = [...line.querySelectorAll(".note textarea")].find((box) => !box.value);
  if (empty) return empty.focus();
  // The old side of "since" is a tree, which no agent could look up.
  const commit = place.side === "old" && /[?&](since|repair)=/.test(location.search) ? "" : line.closest(".diff").dataset[place.side];
  const comment = {
    ...place, id: `${Date.now()}${Math.random()}`, text: "", file: file.id, version: own, page: location.pathname + location.search,
    path: (place.side === "old" && oldPath) || path, commit, part: document.getElementById("part")?.dataset.title ?? "",
  };
  edit(line.appendChild(noteFor(comment, false)), comment, false);
}

function showList(isShown) {
  document.getElementById("comments").hidden = !isShown;
  main.querySelector("#comment-count button")?.setAttribute("aria-expanded", isShown);
}

function draw() {
  if (!form()) return;
  const comments = all().sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line), ids = new Set(comments.map(({ id }) => id));
  const list = document.getElementById("comments"), count = document.getElementById("comment-count");
  document.getElementById("diff")?.classList.toggle("commented", mayComment());
  for (const [name, { comment, note }] of notes) {
    if (ids.has(comment.id) || "editing" in note.dataset) continue;
    note.remove();
    notes.delete(name);
  }
  for (const comment of comments) {
    noteFor(comment, false);
    if (!noteFor(comment, true).isConnected) list.append(noteFor(comment, true));
  }
  for (const { comment, isListed, note } of notes.values()) if (!isListed && !note.isConnected) lineOf(comment)?.append(note);
  if (!list.children.length) {
    count.replaceChildren();
    return showList(false);
  }
  if (!count.firstChild) count.append(Object.assign(button("", () => showList(list.hidden), ""), { ariaExpanded: "false" }));
  count.firstChild.textContent = `${comments.length} ${form().matches(".closed") ? "unsent " : ""}comment${comments.length === 1 ? "" : "s"}`;
}

for (const name of Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))) {
  if (JSON.parse(localStorage.getItem(name)).every(({ time }) => Date.now() - time > LASTS)) localStorage.removeItem(name);
}
for (const name of ["page:patching", "diff:drawing"]) addEventListener(name, () => (writing = document.activeElement));
for (const name of ["page:patched", "diff:drawn"]) {
  addEventListener(name, () => {
    draw();
    if (writing?.matches(".note textarea")) writing.focus({ preventScroll: true });
  });
}
addEventListener("storage", draw);

addEventListener("click", ({ target }) => mayComment() && target.matches(".line > i") && begin(target.parentElement));
addEventListener("keydown", (event) => {
  if (!mayComment() || !event.target.matches(".line") || event.ctrlKey || event.metaKey || !["c", "Enter"].includes(event.key)) return;
  event.preventDefault();
  begin(event.target);
});

addEventListener("form:sending", (event) => {
  if (event.target !== form()) return;
  const comments = all(), { verb, choice } = event.detail;
  sent = mayComment() && (verb === "reject" || choice === "retry") ? comments : [];
  event.detail.comments = sent;
  if (sent.length || !comments.length) return;
  const unsent = comments.length === 1 ? "1 comment has" : `${comments.length} comments have`;
  if (confirm(`${unsent} not been sent, and no agent will see that. Go on all the same?`)) return;
  event.preventDefault();
  showList(true);
});
addEventListener("form:sent", (event) => {
  if (event.form.id !== "decision") return;
  keep(all().filter(({ id, text }) => !sent.some((each) => each.id === id && each.text === text)));
  for (const { note } of notes.values()) delete note.dataset.editing, delete note.dataset.text;
  draw();
});
