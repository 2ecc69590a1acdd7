// The whole words for a job or a pod, without those of its job. "job/etl" is also called "etl".
function namesOf(bar) {
  const [name, namespace] = splitTitle(bar.name);
  return [name, name.split("/").pop(), namespace, bar.node, bar.queue].filter(Boolean).map(text => text.toLowerCase());
}

function wordsOf(bar) {
  const job = data.jobs[bar.job];
  const names = [...namesOf(bar), ...job ? namesOf(job) : [], bar.outcome];
  const index = bar.index ? ["index", bar.index] : [];
  return { names, whole: [...names, ...index, ...bar.broken ? ["broken"] : []] };
}

// The vocabulary is built at the first use of the filter, so that a large page opens without it.
let vocabulary = null;

function buildVocabulary() {
  const byBar = new Map([...data.jobs, ...data.pods].map(bar => [bar, wordsOf(bar)]));
  return { byBar, whole: new Set([...byBar.values()].flatMap(words => words.whole)) };
}

// Every word must match. One that is all of some name or index matches only that, or else "etl" could not be had
// without "etl-report", nor the index 1 without 10.
function matcher(query) {
  const words = query.toLowerCase().split(/[\s:=]+/).filter(Boolean);
  if (words.length === 0) return () => true;
  vocabulary ??= buildVocabulary();
  return bar => {
    const { names, whole } = vocabulary.byBar.get(bar);
    return words.every(word => vocabulary.whole.has(word) ? whole.includes(word) : names.some(name => name.includes(word)));
  };
}
