package checks

import "strings"

// suggestion returns a clause that names the known word which the wrong one is a slip for, or nothing.
func suggestion(wrong string, known []string) string {
	if best := closest(wrong, known); best != "" {
		return "; did you mean " + best + "?"
	}
	return ""
}

func closest(wrong string, known []string) string {
	const longest = 253
	best, limit := "", min(2, len(wrong)/4)
	for _, word := range known {
		if word == wrong || len(wrong) > longest || max(len(word)-len(wrong), len(wrong)-len(word)) > limit {
			continue
		}
		if d := distance(strings.ToLower(wrong), strings.ToLower(word)); d <= limit {
			best, limit = word, d-1
		}
	}
	return best
}

// distance counts the bytes to insert, delete or replace.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
