const USE_HEIGHT = 100;
// Steps of the golden angle keep neighbours apart, however many queues there are.
const colourOfQueue = position => `oklch(0.7 0.13 ${(250 + 137.5 * position) % 360})`;

function offerUse() {
  byId("resource").append(...data.use.map(resource => new Option(resource.name)));
  byId("resource").parentElement.hidden = false;
  byId("resource").oninput = draw;
  byId("queues").hidden = false;
  byId("queues").append(...data.use[0].queues.map((queue, position) => {
    const swatch = element("i", "");
    swatch.style.background = colourOfQueue(position);
    return element("li", "", swatch, queue.name);
  }));
}

// Each column of pixels has the mean of its time, so a short peak is as faint as it was brief.
function meansOf(steps, from, columns) {
  const means = new Float64Array(columns);
  steps.forEach(([at, part], i) => {
    const left = Math.max((at - from) * scale, 0), right = Math.min(((steps[i + 1]?.[0] ?? data.end) - from) * scale, columns);
    for (let x = Math.floor(left); left < right && x < right; x++) means[x] += part * (Math.min(right, x + 1) - Math.max(left, x));
  });
  return means;
}

function shape(tag, ...content) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  made.append(...content);
  return made;
}

// The queues are stacked, and the full height is all that the nodes have.
function drawUse() {
  const resource = data.use[byId("resource").selectedIndex];
  const from = Math.max(view.scrollLeft - MARGIN, 0) / scale;
  const columns = Math.max(Math.floor(Math.min((data.end - from) * scale, view.scrollLeft + view.clientWidth - xOf(from))), 0);
  const stacked = new Float64Array(columns);
  const edge = () => Array.from(stacked, (part, x) => [x, x + 1].map(side => `${side},${USE_HEIGHT * (1 - part)}`)).flat();
  const chart = shape("svg", ...resource.queues.map((queue, position) => {
    const below = edge(), band = shape("polygon", shape("title", queue.name));
    meansOf(queue.steps, from, columns).forEach((part, x) => stacked[x] += part);
    band.setAttribute("points", [...edge(), ...below.reverse()].join(" "));
    band.setAttribute("fill", colourOfQueue(position));
    return band;
  }));
  chart.setAttribute("width", columns);
  chart.setAttribute("height", USE_HEIGHT);
  chart.role = "img";
  chart.ariaLabel = `Use of ${resource.name} by queue`;
  const label = element("div", "label", ...[resource.capacity, resource.name, "0"].map(text => element("span", "", text)));
  const row = element("div", "row use", label, placed(chart, from));
  row.style.height = `${USE_HEIGHT}px`;
  return row;
}
