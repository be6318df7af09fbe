package image_test

import (
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

var digestA, digestB = "sha256:" + strings.Repeat("a", 64), "sha256:" + strings.Repeat("b", 64)

func TestParse(t *testing.T) {
	for text, want := range map[string]image.Ref{
		"nginx":                        {Repository: "nginx"},
		"localhost:5000/app":           {Repository: "localhost:5000/app"},
		"localhost:5000/app:1.10":      {Repository: "localhost:5000/app", Tag: "1.10"},
		"example.com/app:1@" + digestA: {Repository: "example.com/app", Tag: "1", Digest: digestA},
	} {
		got, err := image.Parse(text)
		if err != nil || got != want || got.String() != text {
			t.Errorf("Parse(%q) = %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "app:", "example.com/App:1", "app:1 2", "app@sha256:abc", "https://example.com/app"} {
		if _, err := image.Parse(text); err == nil {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}

func TestSatisfiedBy(t *testing.T) {
	for _, tc := range []struct {
		why, release, actual string
		want                 bool
	}{
		{"short names are Docker Hub's", "nginx:1", "docker.io/library/nginx:1", true},
		{"1.1 is not 1.10", "app:1.10", "app:1.1", false},
		{"the registry is part of the name", "a.example/app:1", "b.example/app:1", false},
		{"a digest decides alone", "app:2@" + digestA, "app@" + digestA, true},
		{"a tag that moved is another release", "app:2@" + digestA, "app:2@" + digestB, false},
		{"a tag does not prove a digest", "app:2@" + digestA, "app:2", false},
		{"admission may pin a tag", "app:2", "app:2@" + digestA, true},
		{"a bare digest is not latest", "app:latest", "app@" + digestA, false},
		{"no tag is latest", "app:latest", "app", true},
	} {
		if got := image.Split(tc.release).SatisfiedBy(image.Split(tc.actual)); got != tc.want {
			t.Errorf("%s: got %v", tc.why, got)
		}
	}
}
