package protocol

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

func TestAnAnswersOutputsAreKeptWholeOrNotAtAll(t *testing.T) {
	for body, want := range map[string]map[string]string{
		`{"result": "pass", "outputs": {"n": 12345678901234567890, "echo": "is s3cret"}}`: {"n": "12345678901234567890", "echo": "is [redacted]"},
		`{"result": "fail", "outputs": {"why": ["a"]}}`:                                   {"why": `["a"]`},
		`{"result": "PASS"}`:                    nil,
		`{"result": "pass"} {"result": "fail"}`: nil,
		fmt.Sprintf(`{"result": "pass", "outputs": {"a": "b", "big": %q}}`, strings.Repeat("x", maxOutputBytes)): nil,
	} {
		var outputs map[string]string
		answer, err := Parse([]byte(body), strings.NewReplacer("s3cret", "[redacted]").Replace)
		if err == nil {
			outputs, err = answer.AddTo(nil)
		}
		if (err != nil) != (want == nil) || !maps.Equal(outputs, want) {
			t.Errorf("%.80s: got %v and %v", body, outputs, err)
		}
	}
}

func TestARunIsKnownByItsAttemptPlaceAndInputs(t *testing.T) {
	id := func(attempt int32, index int, with string) string {
		step := v1alpha1.Step{Uses: "scan", With: &runtime.RawExtension{Raw: []byte(with)}}
		return Run{Step: step, Index: index, Attempt: attempt}.ID()
	}
	const with = `{"a":1,"b":2}`
	if id(0, 0, with) != id(0, 0, `{"b": 2, "a": 1}`) {
		t.Error("the spelling of the inputs counts")
	}
	for what, other := range map[string]string{"attempt": id(1, 0, with), "place": id(0, 1, with), "inputs": id(0, 0, `{"a":1}`)} {
		if other == id(0, 0, with) {
			t.Errorf("the %s does not count", what)
		}
	}
}
