package audit

// landing is a new pod, with the writes that may have come between its request and its arrival. Those may be nil.
type landing struct {
	pod *Write
	// twinGone is the removal of the earlier pod of the same attempt.
	twinGone *Write
	// end and deletion are those of the job.
	end, deletion *Write
}

// checkLanding reports whether a pod is one that its job had given up. That is the inherent
// limit only if no controller could have known better, and otherwise breaks promise 1.
func (f *findings) checkLanding(l landing) (late bool) {
	name := l.pod.Object.GetName()
	report := f.about(l.twinGone, l.end, l.deletion, l.pod)
	// The pods of a deleted job go without the job's doing, so their going proves nothing.
	twinCounts := l.twinGone != nil && (l.deletion == nil || compareWrites(l.twinGone, l.deletion) < 0)
	switch {
	case twinCounts && !l.pod.sentBefore(l.twinGone):
		report(NoSurplusPod, "pod %s repeats an attempt, and was not sent before its twin was gone", name)
	case l.end != nil && !l.pod.sentBefore(l.end):
		report(NoSurplusPod, "pod %s was made after its job had ended, and was not sent before", name)
	case twinCounts:
		report(LateCreate, "pod %s landed after its twin was gone", name)
	case l.end != nil:
		report(LateCreate, "pod %s landed after its job had ended", name)
	case l.deletion == nil:
		return false
	case l.pod.sentBefore(l.deletion) || f.unseenBy(l.pod, l.deletion):
		report(LateCreate, "pod %s landed after its job was deleted", name)
	default:
		report(NoSurplusPod, "pod %s was made for a job that was known to be deleted", name)
	}
	return true
}

// jobWrites are the writes that mark the life of a job of any kind.
type jobWrites struct {
	last, end, deletion *Write
}

func (j *jobWrites) advance(w *Write) {
	j.last = w
	if j.deletion == nil && (w.Object.GetDeletionTimestamp() != nil || w.Change == Removed) {
		j.deletion = w
	}
}

func (j *jobWrites) leaving() bool { return j.deletion != nil }
