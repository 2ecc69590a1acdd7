const ROW = 20, MARGIN = 16;
const data = JSON.parse(byId("data").textContent), view = byId("view");
const folded = new Set();
// chosen is what the details are about: a bar or a mark as its subject, with the times from and to.
let chosen = null;
// scale is in pixels a second, and half is the distance from the labels to the middle of the chart.
let rows = [], scale = 1, labelWidth = 0, half = 0;

function groups() {
  const byJob = byId("group").value === "job", matches = matcher(byId("filter").value);
  const found = new Map(byJob ? data.jobs.map(job => [job, []]) : []);
  for (const pod of data.pods.filter(matches)) {
    const key = byJob ? data.jobs[pod.job] ?? "No job" : pod.node ?? "No node";
    if (!found.has(key)) found.set(key, []);
    found.get(key).push(pod);
  }
  // Two jobs can have one name, one after the other.
  const all = [...found].map(([key, pods], position) => key.name
    ? { id: position, name: key.name, pods, bars: [key] }
    : { id: key, name: key, pods, bars: [] });
  if (!byJob) all.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return all.filter(group => group.pods.length > 0 || group.bars.some(matches));
}

function lanes(pods) {
  if (!byId("compact").checked) return pods.map(pod => [pod]);
  const packed = [], ends = [];
  for (const pod of pods) {
    let lane = ends.findIndex(end => end < pod.created);
    if (lane < 0) lane = packed.push([]) - 1;
    packed[lane].push(pod);
    ends[lane] = pod.ended;
  }
  return packed;
}

function layOut() {
  rows = groups().flatMap(group => [group, ...(folded.has(group.id) ? [] : lanes(group.pods))
    .map(bars => ({ bars, name: bars.length > 1 ? count(bars.length, "pod") : bars[0].name }))]);
  byId("rows").style.height = `${rows.length * ROW}px`;
  rescale();
}

function toggleFold(group) {
  if (!folded.delete(group.id)) folded.add(group.id);
  layOut();
  remember();
}

// The moment in the middle stays where it is, unless the chart is to move to what is chosen.
function rescale(toChosen = false) {
  const middle = (view.scrollLeft + half - MARGIN) / scale;
  labelWidth = Math.min(240, Math.round(document.body.clientWidth * 0.38));
  document.body.style.setProperty("--label", `${labelWidth}px`);
  half = (view.clientWidth - labelWidth) / 2;
  const width = Math.max(2 * (half - MARGIN), 100) * 2 ** byId("zoom").value;
  scale = width / (data.end || 1);
  byId("sheet").style.width = `${labelWidth + width + 2 * MARGIN}px`;
  view.scrollLeft = (toChosen && chosen ? nearestInChosen(middle) : middle) * scale + MARGIN - half;
  draw();
}

// A choice that fits the chart is centred. A longer one fills it, and moves no further than that takes.
function nearestInChosen(moment) {
  const inset = Math.min((chosen.to - chosen.from) / 2, (half - MARGIN) / scale);
  return Math.min(Math.max(moment, chosen.from + inset), chosen.to - inset);
}

// The details take room from the chart, which may be where the choice was.
function revealChosen() {
  const holdsChosen = bar => bar === chosen.subject || bar.marks?.includes(chosen.subject);
  const position = rows.findIndex(row => row.bars.some(holdsChosen));
  const bottom = byId("top").offsetHeight + (position + 1) * ROW;
  if (position >= 0 && bottom > view.scrollTop + view.clientHeight) view.scrollTop = bottom + ROW - view.clientHeight;
  rescale(!inSight(chosen.from, chosen.to));
}

// A browser puts its own memory of the controls back only after the page has drawn, and tells no one. So that is
// turned off, and the page keeps them in its entry of the history.
function remember() {
  const [group, zoom, filter, resource] = ["group", "zoom", "filter", "resource"].map(id => byId(id).value);
  history.replaceState({ group, zoom, filter, resource, compact: byId("compact").checked, folded: [...folded] }, "");
}

function recall(state) {
  for (const id of ["group", "zoom", "filter", "resource"]) byId(id).value = state[id];
  byId("compact").checked = state.compact;
  for (const id of state.folded) folded.add(id);
}

document.body.style.setProperty("--row", `${ROW}px`);
byId("totals").textContent = `${count(data.jobs.length, "job")} and ${count(data.pods.length, "pod")} in ${duration(data.end)}.`;
byId("totals").title = `From ${new Date(data.start).toLocaleString()}`;
byId("verdict").textContent = `${data.verdict}.`;
byId("verdict").classList.toggle("alarm", data.broken.length > 0);
byId("compact").checked = data.pods.length > 100;
if (data.use) offerUse();
if (history.state) recall(history.state);
for (const id of ["group", "compact", "filter"]) byId(id).oninput = layOut;
byId("zoom").oninput = () => rescale(true);
byId("controls").oninput = remember;
byId("controls").onsubmit = event => event.preventDefault();
window.onresize = () => rescale();
view.onscroll = draw;
document.onkeydown = event => { if (event.key === "Escape") hide(); };
layOut();
