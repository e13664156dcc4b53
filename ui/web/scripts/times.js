// Shows each time in the browser's zone, and without its day if that is today.
const CLOCK = { hour: "numeric", minute: "2-digit" };
const [today, otherDay, whole] = [CLOCK, { month: "short", day: "numeric", ...CLOCK }, { dateStyle: "full", timeStyle: "long" }]
  .map((options) => new Intl.DateTimeFormat(undefined, options));

function localise(root) {
  for (const time of root.querySelectorAll("time[datetime]")) {
    const at = new Date(time.dateTime);
    time.textContent = (at.toDateString() === new Date().toDateString() ? today : otherDay).format(at);
    time.title = whole.format(at);
  }
}

localise(main);
addEventListener("page:patching", ({ detail }) => localise(detail));
