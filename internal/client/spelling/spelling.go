// Package spelling finds the name that a mistyped one was meant to be.
package spelling

import "strings"

// maxSlips keeps long names with a common prefix from passing for each other.
const maxSlips = 3

// DidYouMean returns a question to put before a remedy, or "" if no candidate is close.
func DidYouMean(word string, candidates []string) string {
	if closest := Closest(word, candidates); closest != "" {
		return "Did you mean " + closest + "? "
	}
	return ""
}

// Closest returns the first of the nearest candidates, or "" if none is within one slip for every three characters.
// Case counts for nothing.
func Closest(word string, candidates []string) (closest string) {
	word = strings.ToLower(word)
	allowed := min(maxSlips, len(word)/3)
	for _, candidate := range candidates {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > allowed {
			continue
		}
		if n := slips(word, strings.ToLower(candidate)); n <= allowed {
			closest = candidate
			allowed = n - 1
		}
	}
	return closest
}

// LikeMuster reports whether a word of a domain is Muster's name, or a slip for it. Many others' have "cluster".
func LikeMuster(word string) bool {
	return word != "cluster" && Closest(word, []string{"muster"}) != ""
}

// slips counts the characters that were added, left out, mistaken, or swapped with their neighbour.
func slips(a, b string) int {
	// between[i][j] is the count for the first i characters of a and the first j of b.
	between := make([][]int, len(a)+1)
	for i := range between {
		between[i] = make([]int, len(b)+1)
		for j := range between[i] {
			switch {
			case i == 0 || j == 0:
				between[i][j] = i + j
			case a[i-1] == b[j-1]:
				between[i][j] = between[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				between[i][j] = 1 + min(between[i-2][j-2], between[i-1][j], between[i][j-1])
			default:
				between[i][j] = 1 + min(between[i-1][j-1], between[i-1][j], between[i][j-1])
			}
		}
	}
	return between[len(a)][len(b)]
}
