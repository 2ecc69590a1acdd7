const byId = id => document.getElementById(id);

// Text gets into the page only through here, and through titles.
function element(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// A duration is exact to the millisecond, however long it is.
function duration(seconds) {
  let rest = Math.round(seconds * 1000);
  const parts = [];
  for (const [unit, length] of [["d", 86400e3], ["h", 3600e3], ["min", 60e3]]) {
    if (rest >= length) parts.push(`${Math.floor(rest / length)} ${unit}`);
    rest %= length;
  }
  if (rest > 0 || parts.length === 0) parts.push(`${rest / 1000} s`);
  return parts.join(" ");
}

// The title of a job or pod is NAME, or NAME in NAMESPACE.
const splitTitle = title => title.split(" in ");
