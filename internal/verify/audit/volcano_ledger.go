package audit

// volcanoLedger is what a Volcano Job stores before it acts, where its status follows only later.
type volcanoLedger struct {
	Verdict *struct{} `json:"verdict"`
	// Base is the attempt of the slots that have none of their own.
	Base  int `json:"base"`
	Tasks map[string]struct {
		Attempts map[int]int `json:"attempts"`
	} `json:"tasks"`
}

func (l *volcanoLedger) attempt(task string, index int) int {
	if own, has := l.Tasks[task].Attempts[index]; has {
		return own
	}
	return l.Base
}
