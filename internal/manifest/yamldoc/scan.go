package yamldoc

import "math/bits"

// Most of a manifest is indentation and plain ASCII, which these pass over
// eight bytes at a time.

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// eight returns the bytes from i on, the first in the lowest place.
func eight(text string, i int) uint64 {
	s := text[i : i+8]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// afterSpaces steps over the spaces at i.
func afterSpaces(text string, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if others := eight(text, i) ^ ' '*eachByte; others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
	for i < len(text) && text[i] == ' ' {
		i++
	}
	return i
}

// afterPrintable steps over the ASCII at i, up to a control character.
func afterPrintable(text string, i int) int {
	for ; i+8 <= len(text); i += 8 {
		// Taking a space from a control character sets its high bit.
		word := eight(text, i)
		if others := (word | (word - ' '*eachByte)) & highBits; others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] < 0x80 {
		i++
	}
	return i
}

// lineEnd returns the offset of the first line end at or after i.
func lineEnd(text string, i int) int {
	for i = afterPrintable(text, i); i < len(text) && !isBreak(text[i]); {
		i = afterPrintable(text, i+1)
	}
	return i
}

// CutLine returns the first line of text, and the line end that follows it, if any.
func CutLine(text string) (line, end string) {
	i := lineEnd(text, 0)
	return text[:i], text[i:afterBreak(text, i)]
}
