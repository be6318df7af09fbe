package change

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

func TestWhatIsCutFromASummaryIsCounted(t *testing.T) {
	const fields = maxFields + 1
	update := v1alpha1.ObjectChange{Action: v1alpha1.ObjectUpdate, Fields: slices.Repeat([]string{strings.Repeat("f", 50)}, fields)}
	rendered := &v1alpha1.RenderedChange{Objects: append(slices.Repeat([]v1alpha1.ObjectChange{update}, maxObjects), v1alpha1.ObjectChange{Action: v1alpha1.ObjectDelete})}
	bound(rendered)
	if len(rendered.Objects) != maxObjects || rendered.More != 1 || rendered.Objects[0].Action != v1alpha1.ObjectDelete {
		t.Fatalf("%d objects and %d more, the first to %s", len(rendered.Objects), rendered.More, rendered.Objects[0].Action)
	}
	size := 0
	for _, o := range rendered.Objects[1:] {
		if size += len(strings.Join(o.Fields, "")); o.More == 0 || len(o.Fields)+int(o.More) != fields {
			t.Fatalf("%d fields and %d more", len(o.Fields), o.More)
		}
	}
	if size > maxFieldBytes {
		t.Errorf("the fields take %d bytes", size)
	}
}
