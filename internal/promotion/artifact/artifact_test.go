package artifact_test

import (
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

func parse(t *testing.T, text string) artifact.Artifact {
	t.Helper()
	for _, digit := range []string{"a", "b"} {
		text = strings.Replace(text, "@"+digit, "@sha256:"+strings.Repeat(digit, 64), 1)
	}
	a, ok := artifact.Parse(text)
	if !ok || artifact.Format(a) != text {
		t.Fatalf("%q is read as %+v, %t", text, a, ok)
	}
	return a
}

func TestWhenTwoVersionsAreOne(t *testing.T) {
	for _, tc := range []struct {
		a, b                  string
		slot, same, identical bool
	}{
		{"image shop:1.2", "image docker.io/library/shop:1.2", true, true, true},
		{"image shop:1.2", "image shop:1.2@a", true, true, false},
		{"image shop:1.2@a", "image shop:1.2@b", true, false, false},
		{"image shop:1.2@a", "image shop:stable@a", true, true, false},
		{"image shop:1.2", "image shop:1.3", true, false, false},
		{"image shop:1.2", "image till:1.2", false, false, false},
		{"chart oci://Registry-1.docker.io/team/shop@1.2.0", "chart oci://docker.io/team/shop@1.2.0", true, true, true},
		{"chart https://charts.example/shop@1.2.0", "chart https://charts.example/shop@1.2.0+2", true, false, false},
		{"chart https://charts.example/shop@1.2.0", "chart oci://charts.example/shop@1.2.0", false, false, false},
		{"chart oci://registry.example/shop@1.2.0", "image registry.example/shop:1.2.0", false, false, false},
		{"config 1234567", "config 1234567", true, true, true},
		{"config 1234567", "config 7654321", false, false, false},
	} {
		a, b := parse(t, tc.a), parse(t, tc.b)
		if slot, same, identical := artifact.SameSlot(a, b), artifact.Same(a, b), artifact.Identical(a, b); slot != tc.slot || same != tc.same || identical != tc.identical {
			t.Errorf("%+v: got %t, %t and %t", tc, slot, same, identical)
		}
	}
}

func TestOnlyWhatABundleCouldCarryIsParsed(t *testing.T) {
	for _, text := range []string{"", "image", "image shop", "image shop:1 2", "config main", "config --upload-pack=x", "rpm shop:1",
		"chart oci://r.example/shop", "chart oci://r.example/shop@1.2", "chart oci://r.example/shop@>=1.0.0", "chart r.example/shop@1.2.0", "chart https://r.example@1.2.0",
		"chart https://me:secret@r.example/shop@1.2.0", "chart https://r.example/../shop@1.2.0", "chart git+https://r.example/shop@1.2.0"} {
		if a, ok := artifact.Parse(text); ok {
			t.Errorf("%q is read as %+v", text, a)
		}
	}
}
