// Launch is refused when the list of ready work has just moved under the pointer.
const places = () => [...main.querySelectorAll("#ready li")].map((row) => row.id + row.offsetTop).join();
let before = places(), stirred = 0;

addEventListener("page:patching", () => (before = places()));
addEventListener("page:patched", () => before !== places() && (stirred = Date.now()));
addEventListener("form:sending", (event) => {
  if (!event.target.closest("#ready") || Date.now() - stirred > 500) return;
  event.preventDefault();
  say("refusal", "The list moved just as you pressed, so nothing was launched.");
});
