"use strict";

const ROW = 20, LABEL = 240, MARGIN = 16;
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent), view = byId("view");
const folded = new Set();
let rows = [], scale = 1, chosen = null;

// Text gets into the page only through here, and through titles.
function element(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

function duration(seconds) {
  if (seconds < 60) return `${+seconds.toFixed(3)} s`;
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)} min` + (whole % 60 ? ` ${whole % 60} s` : "");
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const xOf = seconds => LABEL + MARGIN + seconds * scale;
const inSight = (from, to) => xOf(to) > view.scrollLeft + LABEL - MARGIN && xOf(from) < view.scrollLeft + view.clientWidth;

function groups() {
  const byJob = byId("group").value === "job", words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (...texts) => words.every(word => texts.some(text => text?.toLowerCase().includes(word)));
  const found = new Map(byJob ? data.jobs.map(job => [job, []]) : []);
  for (const pod of data.pods) {
    if (!matches(pod.name, pod.node, pod.outcome, data.jobs[pod.job]?.name)) continue;
    const key = byJob ? data.jobs[pod.job] ?? "No job" : pod.node ?? "No node";
    if (!found.has(key)) found.set(key, []);
    found.get(key).push(pod);
  }
  const all = [...found].map(([key, pods]) => ({ key, pods, name: key.name ?? key, bars: key.name ? [key] : [] }));
  if (!byJob) all.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return all.filter(group => group.pods.length > 0 || matches(group.name, group.key.outcome));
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
  rows = groups().flatMap(group => [group, ...(folded.has(group.key) ? [] : lanes(group.pods))
    .map(bars => ({ bars, name: bars.length > 1 ? count(bars.length, "pod") : bars[0].name }))]);
  byId("rows").style.height = `${rows.length * ROW}px`;
  rescale();
}

// The moment in the middle stays where it is.
function rescale() {
  const half = (view.clientWidth - LABEL) / 2, middle = (view.scrollLeft + half - MARGIN) / scale;
  const width = Math.max(2 * (half - MARGIN), 100) * 2 ** byId("zoom").value;
  scale = width / (data.end || 1);
  byId("sheet").style.width = `${LABEL + width + 2 * MARGIN}px`;
  view.scrollLeft = middle * scale + MARGIN - half;
  draw();
}

// Only what is in sight exists, so the size of a run costs nothing.
function draw() {
  const trial = [["Faults", data.faults], ["Broken promises", data.broken]].filter(([, marks]) => marks.length > 0);
  byId("top").replaceChildren(element("div", "row", element("div", "label"), ...ticks()),
    ...trial.map(([name, marks]) => element("div", "row", element("div", "label", `${name} (${marks.length})`), ...drawMarks(marks))));
  const first = Math.floor(view.scrollTop / ROW);
  byId("rows").replaceChildren(...rows.slice(first, first + view.clientHeight / ROW + 2).map((row, i) => drawRow(row, first + i)));
  if (rows.length === 0) byId("rows").append(element("div", "label", "No pods to show"));
}

function ticks() {
  const least = 90 / scale, unit = least > 30 ? 60 : 1, decade = unit * 10 ** Math.max(least > 30 ? 0 : -3, Math.floor(Math.log10(least / unit)));
  const step = [1, 2, 5, 10].map(n => n * decade).find(s => s >= least), drawn = [];
  for (let n = Math.floor(view.scrollLeft / scale / step); xOf(n * step) < view.scrollLeft + view.clientWidth - 60; n++) {
    drawn.push(placed(element("span", "tick", duration(n * step)), n * step));
  }
  return drawn;
}

function placed(drawn, seconds) {
  drawn.style.left = `${xOf(seconds)}px`;
  return drawn;
}

function drawRow(row, position) {
  const label = element(row.pods ? "button" : "div", "label", row.name);
  label.title = row.name;
  if (row.pods) {
    label.ariaExpanded = !folded.has(row.key);
    label.onclick = () => {
      if (!folded.delete(row.key)) folded.add(row.key);
      layOut();
    };
  }
  const bars = row.bars.filter(bar => inSight(bar.created, bar.ended));
  const drawn = element("div", row.pods ? "row group" : "row", label, ...bars.map(drawBar), ...drawMarks(bars.flatMap(bar => bar.marks ?? [])));
  drawn.style.top = `${position * ROW}px`;
  return drawn;
}

function drawBar(bar) {
  const waiting = element("span", "waiting"), neverRan = bar.outcome === "unfinished" && bar.started === bar.ended;
  waiting.style.width = `${(bar.started - bar.created) * scale}px`;
  const drawn = element("button", bar === chosen ? "bar chosen" : "bar", waiting, element("span", neverRan ? "waiting" : bar.outcome));
  drawn.style.width = `${Math.max((bar.ended - bar.created) * scale, 3)}px`;
  drawn.prepend(...(bar.pauses ?? []).map(({ from, to }) => {
    const pause = element("span", "waiting pause");
    pause.style.left = `${(from - bar.created) * scale}px`;
    pause.style.width = `${(to - from) * scale}px`;
    return pause;
  }));
  drawn.title = `${bar.name}: ${bar.outcome}`;
  drawn.onclick = () => describe(bar);
  return placed(drawn, bar.created);
}

// Marks of a type that would overlap become one.
function drawMarks(marks) {
  const clusters = Map.groupBy(marks.filter(mark => inSight(mark.at, mark.at)), mark => mark.type + Math.floor(xOf(mark.at) / 10));
  return [...clusters.values()].map(cluster => {
    const drawn = element("button", `mark ${cluster[0].type}`);
    drawn.title = drawn.ariaLabel = cluster[0].text;
    drawn.onclick = () => show(null, count(cluster.length, "event"), cluster.map(markLine));
    return placed(drawn, cluster[0].at);
  });
}

const markLine = mark => `At ${duration(mark.at)}: ${mark.text}`;

function describe(bar) {
  const paused = (bar.pauses ?? []).reduce((sum, { from, to }) => sum + to - from, 0);
  show(bar, bar.name, [
    `Outcome: ${bar.outcome}`, data.jobs[bar.job] && `Job: ${data.jobs[bar.job].name}`, bar.node && `Node: ${bar.node}`,
    `Created at ${duration(bar.created)}, waited ${duration(bar.started - bar.created + paused)}, ran ${duration(bar.ended - bar.started - paused)}`,
    ...bar.facts ?? [], ...(bar.marks ?? []).map(markLine),
  ], bar.log);
}

function show(bar, title, lines, log) {
  const details = byId("details"), close = element("button", "", "Close");
  close.onclick = hide;
  details.replaceChildren(close, element("h2", "", title), ...lines.filter(Boolean).map(line => element("p", "", line)));
  if (log) details.append(element("pre", "", log.join("\n")));
  details.hidden = false;
  chosen = bar;
  rescale();
}

function hide() {
  byId("details").hidden = true;
  chosen = null;
  rescale();
}

document.body.style.setProperty("--row", `${ROW}px`);
document.body.style.setProperty("--label", `${LABEL}px`);
byId("summary").textContent = `${count(data.jobs.length, "job")} and ${count(data.pods.length, "pod")} in ${duration(data.end)}. ${data.verdict}.`;
byId("summary").title = `From ${new Date(data.start).toLocaleString()}`;
byId("compact").checked = data.pods.length > 100;
for (const id of ["group", "compact", "filter"]) byId(id).oninput = layOut;
byId("zoom").oninput = window.onresize = rescale;
view.onscroll = draw;
document.onkeydown = event => { if (event.key === "Escape") hide(); };
layOut();
