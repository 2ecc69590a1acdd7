package audit

import (
	"iter"
	"strconv"
	"strings"
)

// ranges yields the first and last number of each part of a list such as "0-3,7".
func ranges(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			from, to, _ := strings.Cut(part, "-")
			first, _ := strconv.Atoi(from)
			last, _ := strconv.Atoi(to)
			if !yield(first, max(first, last)) {
				return
			}
		}
	}
}

// parseIndexes reads those of a list that are below a limit.
func parseIndexes(text string, limit int) map[int]bool {
	indexes := map[int]bool{}
	for first, last := range ranges(text) {
		for index := first; index <= last && index < limit; index++ {
			indexes[index] = true
		}
	}
	return indexes
}

func listHas(text string, index int) bool {
	for first, last := range ranges(text) {
		if first <= index && index <= last {
			return true
		}
	}
	return false
}
