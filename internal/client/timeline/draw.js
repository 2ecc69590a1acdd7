const xOf = seconds => labelWidth + MARGIN + seconds * scale;
const inSight = (from, to) => xOf(to) > view.scrollLeft + labelWidth - MARGIN && xOf(from) < view.scrollLeft + view.clientWidth;

// Only what is in sight exists, so the size of a run costs nothing. A row more at each end lets Tab move on.
function draw() {
  const focused = view.contains(document.activeElement) && document.activeElement.subject;
  const trial = [["Faults", data.faults], ["Broken", data.broken]].filter(([, marks]) => marks.length > 0);
  byId("top").replaceChildren(element("div", "row", element("div", "label"), ...ticks()), ...data.use ? [drawUse()] : [], ...trial.map(drawTrialRow));
  view.style.scrollPadding = `${(trial.length + 1) * ROW + (data.use ? USE_HEIGHT : 0)}px 0 0 0`;
  const first = Math.max(Math.floor(view.scrollTop / ROW) - 1, 0);
  byId("rows").replaceChildren(...rows.slice(first, first + view.clientHeight / ROW + 3).map((row, i) => drawRow(row, first + i)));
  if (rows.length === 0) byId("rows").append(element("div", "label", "No pods to show"));
  if (focused) focusOn(focused);
}

// A button knows what it stands for, so that the focus can pass to its successor after a redraw.
function button(className, subject, onclick, ...content) {
  const made = element("button", className, ...content);
  made.subject = subject;
  made.onclick = onclick;
  return made;
}

// What has gone out of sight leaves the focus to the chart, which the arrow keys then go on scrolling.
function focusOn(subject) {
  const successor = [...view.querySelectorAll("button")].find(drawn => drawn.subject === subject);
  (successor ?? view).focus({ preventScroll: true });
}

function placed(drawn, seconds) {
  drawn.style.left = `${xOf(seconds)}px`;
  return drawn;
}

const TICK_STEPS = [
  ...[0.001, 0.01, 0.1].flatMap(unit => [unit, 2 * unit, 5 * unit]),
  ...[1, 60].flatMap(unit => [1, 2, 5, 10, 15, 30].map(n => n * unit)),
  ...[1, 2, 3, 6, 12].map(hours => hours * 3600),
  ...[1, 2, 7, 14, 28, 91, 364].map(days => days * 86400),
];
const CHARACTER = 7.5;

// The step is the smallest at which the labels do not touch.
function ticks() {
  const from = Math.max(view.scrollLeft - MARGIN, 0) / scale, to = (view.scrollLeft + view.clientWidth - xOf(0)) / scale;
  const widthOf = seconds => (duration(seconds).length + 1) * CHARACTER;
  const moments = step => Array.from({ length: (to - from) / step + 1 }, (_, n) => (Math.ceil(from / step) + n) * step);
  const fits = step => step * scale >= 60 && moments(step).every(at => widthOf(at) + 16 <= step * scale);
  return moments(TICK_STEPS.find(fits) ?? TICK_STEPS.at(-1))
    .filter(at => at + widthOf(at) / scale <= to)
    .map(at => placed(element("span", "tick", duration(at)), at));
}

function drawTrialRow([name, marks]) {
  const label = element("div", "label", ...shortenable(`${name} (${marks.length})`));
  return element("div", marks === data.broken ? "row blamed" : "row", label, ...drawMarks(marks));
}

// Names differ most at their end, so a long one loses its namespace first, and then its middle.
function shortenable(title) {
  const [name, namespace] = splitTitle(title), isLong = name.length > labelWidth / 10;
  const cut = isLong ? name.length - Math.floor(labelWidth / 16) : name.length;
  const parts = [element("span", "head", name.slice(0, cut)), element("span", "end", name.slice(cut))];
  return namespace ? [...parts, element("span", "namespace", ` in ${namespace}`)] : parts;
}

function drawLabel(row) {
  const label = row.pods
    ? button("label", `fold ${row.id}`, () => toggleFold(row), ...shortenable(row.name))
    : element("div", "label", ...shortenable(row.name));
  label.title = row.name;
  if (row.pods) label.ariaExpanded = !folded.has(row.id);
  return label;
}

function drawRow(row, position) {
  const bars = row.bars.filter(bar => inSight(bar.created, bar.ended));
  const drawn = element("div", "row", drawLabel(row), ...bars.map(drawBar), ...drawMarks(bars.flatMap(bar => bar.marks ?? [])));
  drawn.classList.toggle("group", Boolean(row.pods));
  drawn.classList.toggle("blamed", row.bars.some(bar => bar.broken));
  drawn.style.top = `${position * ROW}px`;
  return drawn;
}

function drawBar(bar) {
  const waiting = element("span", "waiting"), neverRan = bar.outcome === "unfinished" && bar.started === bar.ended;
  waiting.style.width = `${(bar.started - bar.created) * scale}px`;
  const pauses = (bar.pauses ?? []).map(({ from, to }) => {
    const pause = element("span", "waiting pause");
    pause.style.left = `${(from - bar.created) * scale}px`;
    pause.style.width = `${(to - from) * scale}px`;
    return pause;
  });
  const drawn = button("bar", bar, event => describe(bar, event.target === waiting), ...pauses, waiting, element("span", neverRan ? "waiting" : bar.outcome));
  drawn.classList.toggle("chosen", bar === chosen?.subject);
  drawn.classList.toggle("blamed", Boolean(bar.broken));
  drawn.style.width = `${Math.max((bar.ended - bar.created) * scale, 3)}px`;
  drawn.title = `${bar.name}: ${bar.outcome}` + (bar.broken ? ", with a broken promise" : "");
  return placed(drawn, bar.created);
}

// Marks of a type that would overlap become one.
function drawMarks(marks) {
  const clusters = Map.groupBy(marks.filter(mark => inSight(mark.at, mark.at)), mark => mark.type + Math.floor(xOf(mark.at) / 10));
  return [...clusters.values()].map(cluster => {
    const drawn = button(`mark ${cluster[0].type}`, cluster[0], () => describeMarks(cluster));
    drawn.classList.toggle("chosen", cluster.includes(chosen?.subject));
    drawn.title = drawn.ariaLabel = cluster[0].text;
    return placed(drawn, cluster[0].at);
  });
}
