package config

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestTheNearestSectionApplies(t *testing.T) {
	finder := In(fstest.MapFS{
		".sluice.yaml":        {Data: []byte("fmt: {}\nreview: {}\n")},
		"both/.sluice.yaml":   {Data: []byte("\ufeff---\r\nfmt:\r\n---\r\n")},
		"both/.kfix.yaml":     {},
		"kfix/.sluice.yaml":   {Data: []byte("review: {}\n")},
		"kfix/.kfix.yml":      {},
		"silent/.sluice.yaml": {Data: []byte("# nothing\n")},
	})
	for dir, want := range map[string][2]string{
		"both/deep/down": {"both/.sluice.yaml", ".sluice.yaml"},
		"kfix":           {"kfix/.kfix.yml", "kfix/.sluice.yaml"},
		"silent":         {".sluice.yaml", ".sluice.yaml"},
	} {
		for i, find := range []func(string) (*Section, error){finder.Format, finder.Review} {
			if got, err := find(dir); err != nil || got.Path != want[i] {
				t.Errorf("%s: got %v and %v, want %s", dir, got, err, want[i])
			}
		}
	}
	if got, err := In(fstest.MapFS{}).Format("a"); got != nil || err != nil {
		t.Errorf("with no file, got %v and %v", got, err)
	}
}

func TestMistakesInTheOutline(t *testing.T) {
	for content, want := range map[string]string{
		"indent: 2\n":          `1:1: unknown key "indent"`,
		"fmt:\nfmt:\n":         `2:1: the key "fmt" is written twice`,
		"- fmt\n":              "1:1: expected keys and values",
		"fmt:\n---\nreview:\n": "3:1: the settings must be one document",
		"fmt: [\n":             "1:6: this [ is never closed",
	} {
		_, err := In(fstest.MapFS{".sluice.yaml": {Data: []byte(content)}}).Review(".")
		if err == nil || !strings.HasPrefix(err.Error(), ".sluice.yaml:"+want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}
