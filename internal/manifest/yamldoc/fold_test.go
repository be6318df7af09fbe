package yamldoc

import (
	"slices"
	"strings"
	"testing"
)

func TestAFoldedItemUnfoldsToWhatItWas(t *testing.T) {
	const filler = foldAfter / 3
	for name, text := range map[string]string{
		"block": "items:\r\n" + strings.Repeat("- a: b\r\n", filler) +
			"- a: |+\r\n    b\r\n\r\n  c:\r\n  - d # e\r\n-\r\n    ? f\r\n    g: !t h\r\n      i\r\n- {j: [k,\r\n l]}\r\n- m: &n o\r\n- p: *n\r\n- q\r\n- r: s\r\nkind: List\r\n",
		"JSON": `{"items":[` + strings.Repeat(`{"a":"b"},`, filler) + `{"c":[1,{}]},` + "\n" + `{"d":` + "\n" + `null},e: f,{}]}`,
	} {
		whole := mustParse(t, text)
		folding, err := whole.Folding().WithText(text)
		if err != nil {
			t.Fatal(err)
		}
		want, folded := whole.Documents[0].Root.Get("items").Items(), 0
		for i, item := range folding.Documents[0].Root.Get("items").Items() {
			if item.Folded() {
				folded++
			}
			got := folding.Unfold(item)
			if !slices.Equal(events(got), events(want[i])) || got.Start != want[i].Start || got.End != want[i].End || got.Indicator != want[i].Indicator {
				t.Errorf("%s: item %d is %q, want %q", name, i, events(got), events(want[i]))
			}
		}
		if folded < 2 {
			t.Errorf("%s: %d items were folded", name, folded)
		}
	}
}
