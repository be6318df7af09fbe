package v1alpha1_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// ledgerOf has a promotion for each p, and a found entry for each f.
func ledgerOf(kinds string) *v1alpha1.Ledger {
	l := &v1alpha1.Ledger{}
	l.Namespace, l.Name = "team", "shop"
	for i, kind := range kinds {
		l.Record.Entries = append(l.Record.Entries, v1alpha1.LedgerEntry{Name: fmt.Sprint(i), Found: kind == 'f'})
	}
	return l
}

func TestPackingLeavesTheLastPromotionAndNewsReadableAndLosesNothing(t *testing.T) {
	for kinds, plain := range map[string]int{"": 0, "fffff": 5, "fpp": 3, "ppp": 1, "ppf": 2, "fppp": 1, "pfpfpfpff": 6, strings.Repeat("p", 200): 1} {
		l := ledgerOf(kinds)
		packed := l.Packed().Packed()
		whole, err := packed.Unpacked()
		if len(packed.Record.Entries) != plain || err != nil || !reflect.DeepEqual(whole, ledgerOf(kinds)) || !reflect.DeepEqual(l, whole) {
			t.Errorf("%q keeps %d entries readable, and comes back as %v, %v", kinds, len(packed.Record.Entries), whole, err)
		}
	}
}

func TestALedgerThatCannotBeUnpackedIsNamed(t *testing.T) {
	cut, text, huge := ledgerOf("ppppp").Packed(), ledgerOf(""), ledgerOf("pppp")
	cut.Record.Older = cut.Record.Older[:len(cut.Record.Older)-1]
	text.Record.Older = []byte("[]")
	huge.Record.Entries[0].Message = strings.Repeat("x", 3<<20)
	for _, l := range []*v1alpha1.Ledger{cut, text, huge.Packed()} {
		if _, err := l.Unpacked(); err == nil || !strings.Contains(err.Error(), "record.older of Ledger team/shop") {
			t.Errorf("got %v", err)
		}
	}
}
