package format

import "bytes"

// maxScratch is the most room for moving entries that is kept for the next mapping.
const maxScratch = 1 << 20

// printedEntry is an entry's part of the output, with its comments.
type printedEntry struct {
	start, end int
	absorbing  bool
}

// rearrange puts the entries that end the output in a new order. The blank lines
// between two entries still part them: they go above whichever now comes later.
func (p *printer) rearrange(printed []printedEntry, order []int) {
	base := printed[0].start
	p.scratch = append(p.scratch[:0], p.out[base:]...)
	p.out = p.out[:base]
	split := func(i int) (gap, body []byte) {
		whole := p.scratch[printed[i].start-base : printed[i].end-base]
		body = bytes.TrimLeft(whole, "\r\n")
		return whole[:len(whole)-len(body)], body
	}
	// places count from 1, and an entry that is left out has none.
	places := make([]int, len(printed)+1)
	for place, i := range order {
		places[i] = place + 1
	}
	for place, i := range order {
		gap, body := split(i)
		if place == 0 {
			gap, _ = split(0)
		} else if i == 0 || places[i-1] > places[i] {
			gap = nil
		}
		if next := places[i+1]; len(gap) == 0 && next > 0 && next < places[i] {
			gap, _ = split(i + 1)
		}
		if !p.absorbing {
			p.out = append(p.out, gap...)
		}
		p.out, p.absorbing = append(p.out, body...), printed[i].absorbing
	}
	if cap(p.scratch) > maxScratch {
		p.scratch = nil
	}
}
