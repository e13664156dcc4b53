// The keys of a request's page, and the check that a button has the words that it needs.
const byId = (id) => document.getElementById(id);
let isArmed = false;

addEventListener("click", (event) => {
  if (event.target.id === "show-keys") byId("keys").showModal();
  if (event.target.id === "keys") byId("keys").close();
  const button = event.target.closest("#decision [data-needs-words]"), words = byId("words");
  if (!button || words.value.trim() || main.querySelector("#comment-count button")) return;
  event.preventDefault();
  words.setCustomValidity(`"${button.textContent}" needs a few words${main.querySelector(".diff.commented") ? ", or a comment on a line" : ""}.`);
  words.reportValidity();
});
for (const name of ["input", "focusout"]) addEventListener(name, ({ target }) => target.id === "words" && target.setCustomValidity(""));

addEventListener("keydown", (event) => {
  const { key, target } = event, isChord = event.ctrlKey || event.metaKey;
  if (!byId("decision")) return;
  // Only Enter completes an approval, so that words which are typed beside a box cannot.
  if (isArmed && target.id === "approve" && !["Enter", "Tab", "Shift"].includes(key)) {
    event.preventDefault();
    return target.blur();
  }
  if (target.id === "words" && key === "Enter" && isChord) return ["answer", "ack", "choice-retry", "reject"].map(byId).find(Boolean)?.click();
  if (target.id === "words" && key === "Escape") return target.blur();
  if (isChord || event.altKey || target.closest("textarea, select, dialog[open], input:not([type=checkbox])")) return;
  if (key === "?") byId("keys").showModal();
  else if (key === "r") byId("words")?.focus();
  else if (key === "]" || key === "[") [...main.querySelectorAll(key === "]" ? "a[rel=next]" : "a[rel=prev]")].at(-1)?.click();
  else if (key === "A" && event.shiftKey && byId("approve")) {
    byId("approve").focus();
    isArmed = true;
  } else return;
  event.preventDefault();
});
addEventListener("focusout", ({ target }) => target.id === "approve" && (isArmed = false));

addEventListener("form:sent", ({ form }) => form.id === "decision" && Object.assign(byId("standing"), { tabIndex: -1 }).focus({ preventScroll: true }));
addEventListener("DOMContentLoaded", () => {
  const tab = main.querySelector("#parts [aria-current]");
  if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.clientWidth / 2;
});
