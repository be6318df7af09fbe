package fetch

import (
	"fmt"
	"slices"
	"testing"
)

// FuzzPackets holds that an answer's packets have all of its bytes but their lengths, and survive being sent again.
func FuzzPackets(f *testing.F) {
	for _, seed := range []string{"", "0000", "000dpackfile\n0009\x01PACK00010000", "0005", "00", "zzzz"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		packets, err := splitPackets(answer)
		if err != nil {
			return
		}
		var sent []byte
		for _, packet := range packets {
			sent = fmt.Appendf(sent, "%04x%s", len(packet)+4, packet)
		}
		again, err := splitPackets(sent)
		if err != nil || len(sent) != len(answer) || !slices.EqualFunc(packets, again, slices.Equal) {
			t.Errorf("%q became %q, %v", packets, again, err)
		}
	})
}
