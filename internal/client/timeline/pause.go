package timeline

// pause is a time in which an evicted job runs no pod.
type pause struct {
	From seconds `json:"from"`
	To   seconds `json:"to"`
}

// addPauses needs bars that have all ended. A pause lasts from the end of the evicted pods to the start of the next.
func (t *timeline) addPauses() {
	pods := map[int][]*pod{}
	for _, p := range t.Pods {
		if !p.started || p.Job == noJob {
			continue
		}
		for j := t.Jobs[p.Job]; j != nil; j = j.parent {
			pods[j.index] = append(pods[j.index], p)
		}
	}
	for _, j := range t.Jobs {
		for _, evicted := range j.evictedAt {
			idle := pause{From: max(evicted, j.Started), To: j.Ended}
			for _, p := range pods[j.index] {
				if p.Created <= evicted {
					idle.From = max(idle.From, p.Ended)
				} else {
					idle.To = min(idle.To, p.Started)
				}
			}
			if idle.From < idle.To {
				j.Pauses = append(j.Pauses, idle)
			}
		}
	}
}
