const markLine = mark => element("p", mark.type === "broken" ? "blamed" : "", `At ${duration(mark.at)}: ${mark.text}`);

function timesOf(bar) {
  const paused = (bar.pauses ?? []).reduce((sum, { from, to }) => sum + to - from, 0);
  const ran = bar.ended - bar.started - paused;
  const roughly = ran < 0.5 ? "under 1 s" : `about ${duration(Math.round(ran))}`;
  return `Created at ${duration(bar.created)}, waited ${duration(bar.started - bar.created + paused)}, ran ${bar.rough ? roughly : duration(ran)}`;
}

// A short run can follow a long wait, so zoom goes to the one of the two that was clicked.
function describe(bar, atWait) {
  const span = atWait ? { from: bar.created, to: bar.started } : { from: bar.started, to: bar.ended };
  const facts = bar.facts ?? [], told = [...facts, ...(bar.marks ?? []).map(mark => mark.text)];
  const lines = [
    `Outcome: ${bar.outcome}`,
    data.jobs[bar.job] && `Job: ${data.jobs[bar.job].name}`,
    bar.queue && `Queue: ${bar.queue}`,
    bar.index && `Index: ${bar.index}`,
    bar.node && `Node: ${bar.node}`,
    timesOf(bar),
    ...(bar.pauses ?? []).map(({ from, to }) => `Without pods from ${duration(from)} to ${duration(to)}, after an eviction`),
    bar.waitCause && !told.some(text => text.includes(bar.waitCause)) && `Last reason to wait: ${bar.waitCause}`,
    ...facts,
  ];
  show({ subject: bar, ...span }, bar.name, [
    ...(bar.broken ?? []).map(index => markLine(data.broken[index])),
    ...lines.filter(Boolean).map(line => element("p", "", line)),
    ...(bar.marks ?? []).map(markLine),
    ...bar.log ? [element("pre", "", bar.log.join("\n"))] : [],
  ]);
}

function describeMarks(marks) {
  show({ subject: marks[0], from: marks[0].at, to: marks[0].at }, count(marks.length, "event"), marks.map(markLine));
}

function show(choice, title, content) {
  const details = byId("details");
  details.replaceChildren(button("", null, hide, "Close"), element("h2", "", title), ...content);
  details.hidden = false;
  details.scrollTop = 0;
  chosen = choice;
  rescale();
  revealChosen();
}

function hide() {
  const hadFocus = byId("details").contains(document.activeElement), subject = chosen?.subject;
  byId("details").hidden = true;
  chosen = null;
  rescale();
  if (hadFocus) focusOn(subject);
}
