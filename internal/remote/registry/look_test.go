package registry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// shelf has the digest of each tag, in the watched repository and in one further. A digest's length is its build time.
type shelf struct {
	Source
	own, with map[string]string
}

func (s shelf) names() []string {
	if s.with != nil {
		return []string{"web", "worker"}
	}
	return []string{"web"}
}

func (s shelf) tags(context.Context) ([]string, error) { return slices.Collect(maps.Keys(s.own)), nil }

func (s shelf) date(_ context.Context, images []Image) ([]Image, error) {
	for i := range images {
		images[i].BuiltAt = time.Unix(int64(len(s.own[images[i].Tag])), 0)
	}
	return images, nil
}

func (s shelf) resolve(_ context.Context, images []Image) (resolved []Image, _ error) {
	for _, image := range images {
		if image.Digest = s.own[image.Tag]; s.with != nil {
			image.With = []string{s.with[image.Tag]}
		}
		resolved = append(resolved, image)
	}
	return resolved, nil
}

// change takes TAG, TAG=DIGEST and -TAG. A tag that starts with w: is the further repository's.
func (s shelf) change(word string) {
	word, deleted := strings.CutPrefix(word, "-")
	tags := s.own
	if rest, ok := strings.CutPrefix(word, "w:"); ok {
		word, tags = rest, s.with
	}
	if tag, digest, _ := strings.Cut(word, "="); deleted {
		delete(tags, tag)
	} else {
		tags[tag] = cmp.Or(digest, tag)
	}
}

func TestLooks(t *testing.T) {
	// Each look is "CHANGES > RELEASES". last is all else that the last one reports.
	for _, tc := range []struct{ why, spec, looks, last string }{
		{"a group picks the version", `tagFilter: '^dev-(?<order>.+)'`, "dev-1.0.9 > dev-1.0.9; dev-1.0.63 other > dev-1.0.63", ""},
		{"the range is for that part", `{tagFilter: '^dev-(?P<order>.+)', semver: '<2'}`, "dev-1.0 dev-2.0 dev-x > dev-1.0", "NotAVersion 1 dev-x, OutOfRange 1 dev-2.0"},
		{"each alternative may have the group", `tagFilter: '^a-(?<order>.+)|^(?<order>.+)-b$'`, "a-1.9 > a-1.9; 1.10-b > 1.10-b", ""},
		{"text is sorted by that part too", `{strategy: lexical, tagFilter: '-(?<order>\d+)$'}`, "f-01 > f-01; a-02 > a-02", ""},
		{"numbers may be long or padded", `{strategy: numeric, tagFilter: '^main-(?<order>.+)'}`,
			"main-9 > main-9; main-011 main-10 main-x > main-10 main-011; main-99999999999999999999 > main-99999999999999999999", "NotANumber 1 main-x"},
		{"a tag that text sorts too early is named", `strategy: lexical`, "main-8 > main-8; main-9 > main-9; main-10 main-7 latest >", "Latest 1 latest, Older 2 main-10"},
		{"tags that are no versions are counted", `{}`, "dev-1.0.9 dev-1.0.63 1.0.0-rc.1 >", "NotAVersion 2 dev-1.0.63, Prerelease 1 1.0.0-rc.1"},
		{"a second tag of an image is counted", `{}`, "1.0=a > 1.0; 1.1=a >", "SameImage 1 1.1"},

		{"deleting the newest releases nothing", `{}`, "1.0 2.0 > 2.0; -2.0 >; >", "deleted, Older 1 1.0"},
		{"nor a fix that came in between", `{}`, "1.0 2.0 > 2.0; 1.1 >; -2.0 >", "deleted, Older 2 1.1"},
		{"nor a commit's number", `{}`, "1.0 7654321 > 1.0; -1.0 >", "deleted, BareNumber 1 7654321"},
		{"nor by number", `strategy: numeric`, "9 > 9; 10 > 10; -10 >", "deleted"},
		{"nor by time", `strategy: newest`, "a=1 b=22 > b; -b >", "deleted, Older 1 a"},
		{"nor does an empty list, or its end", `{}`, "1.0 2.0 > 2.0; -1.0 -2.0 >; 1.0 >; 2.0 >", "Older 1 1.0"},
		{"a mistake hides no later tag", `{}`, "1.0 > 1.0; 13.0 > 13.0; -13.0 1.1 > 1.1; 1.2 > 1.2", ""},
		{"nor do two", `{}`, "1.0 > 1.0; 13.0 13.1 > 13.0 13.1; -13.1 >; -13.0 >; 1.1 > 1.1", ""},
		{"nor the right tag of its image", `{}`, "13.0=a > 13.0; -13.0 1.3=a > 1.3", ""},

		{"a candidate gets its final tag", `semver: '>=1.0.0-0'`, "1.0.0-rc.1=a > 1.0.0-rc.1; 1.0.0-rc.2=a >; 1.0.0=a > 1.0.0; >", "Older 1 1.0.0-rc.2"},
		{"also where time decides", `strategy: newest`, "1.0.0-rc.1=a > 1.0.0-rc.1; 1.0.0=a > 1.0.0; >", ""},

		{"a tag waits for the other image", `with: [worker]`, "1.0 w:1.0 > 1.0; 1.1 >", "awaits 1.1 in [worker], Incomplete 1 1.1"},
		{"and goes when that comes", `with: [worker]`, "1.0 w:1.0 > 1.0; 1.1 >; w:1.1 > 1.1", ""},
		{"a first look takes no older set", `with: [worker]`, "1.0 w:1.0 1.1 >; >; 1.2 w:1.2 > 1.2", "Older 2 1.1"},
		{"one that never comes holds no later one up", `with: [worker]`, "1.0 w:1.0 > 1.0; 1.1 1.2 w:1.2 > 1.2; w:1.1 >", "Older 1 1.1"},
		{"one new image makes a new set", `with: [worker]`, "1.0=a w:1.0 > 1.0; 1.1=a w:1.1 1.2=a w:1.2 > 1.1 1.2", ""},
		{"a tag must move everywhere", `{with: [worker], strategy: digest}`, "latest=a w:latest=a > latest; w:latest=b >", "awaits latest in [web]"},
		{"and is then released once", `{with: [worker], strategy: digest}`, "latest=a w:latest=a > latest; latest=b >; w:latest=b > latest; >", ""},
		{"deleting the other image releases nothing", `with: [worker]`, "1.0 w:1.0 1.1 w:1.1 > 1.1; -w:1.1 >", "Older 1 1.0"},
		{"the tag after a mistake may be awaited", `with: [worker]`, "13.0 w:13.0 > 13.0; -13.0 1.3 >; >; w:1.3 > 1.3", ""},
	} {
		spec := &v1alpha1.ImageSubscription{Registry: "web"}
		if err := yaml.UnmarshalStrict([]byte(tc.spec), spec); err != nil {
			t.Fatal(err)
		}
		selection, err := NewSelection(spec)
		if err != nil {
			t.Fatal(err)
		}
		source, first := shelf{own: map[string]string{}}, true
		if spec.With != nil {
			source.with = map[string]string{}
		}
		var look Look
		for step := range strings.SplitSeq(tc.looks, ";") {
			changes, want, _ := strings.Cut(step, ">")
			for word := range strings.FieldsSeq(changes) {
				source.change(word)
			}
			if look, err = selection.Look(t.Context(), source, look.Cursor, first); err != nil {
				t.Fatal(err)
			}
			first = first && look.Awaited != nil
			var got []string
			for _, release := range look.New {
				got = append(got, release.Tag)
			}
			if !slices.Equal(got, strings.Fields(want)) {
				t.Errorf("%s: %q released %q", tc.why, step, got)
			}
		}
		if got := report(look); got != tc.last {
			t.Errorf("%s: reports %q, want %q", tc.why, got, tc.last)
		}
	}
}

func report(look Look) string {
	var parts []string
	if look.Deleted {
		parts = append(parts, "deleted")
	}
	if a := look.Awaited; a != nil {
		parts = append(parts, fmt.Sprint("awaits ", a.Tag, " in ", a.Missing))
	}
	for _, p := range look.PassedOver {
		parts = append(parts, fmt.Sprint(p.Reason, " ", p.Count, " ", p.Example))
	}
	return strings.Join(parts, ", ")
}

func TestACursorFromBeforeTheUpgradeReleasesNothingOlder(t *testing.T) {
	selection, _ := NewSelection(&v1alpha1.ImageSubscription{})
	look, err := selection.Look(t.Context(), shelf{own: map[string]string{"1.0": "a"}}, Cursor{Tag: "2.0", Digest: "b"}, false)
	if err != nil || len(look.New) > 0 || !look.Deleted {
		t.Errorf("got %+v, %v", look, err)
	}
}

func TestARepositoryMayNotBeNamedTwice(t *testing.T) {
	if _, err := NewSelection(&v1alpha1.ImageSubscription{Registry: "team/web", With: []string{"https://docker.io/team/web"}}); err == nil || !strings.Contains(err.Error(), "named twice") {
		t.Errorf("got %v", err)
	}
}

func TestALoginStaysOnItsHost(t *testing.T) {
	own, _, _ := parseAddress("r.example/web")
	login, config := map[string][]byte{"token": {'t'}, caKey: {'c'}}, map[string][]byte{dockerConfigKey: []byte(`{"auths": {"r.example": {}, "listed.example": {}}}`)}
	for _, tc := range []struct {
		address string
		secret  map[string][]byte
		want    string
	}{
		{"r.example/worker", login, "ca.crt token"}, {"other.example/worker", login, "ca.crt"},
		{"listed.example/worker", config, dockerConfigKey}, {"other.example/worker", config, ""},
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(secretFor(tc.address, own, tc.secret))), " "); got != tc.want {
			t.Errorf("%s gets %q, want %q", tc.address, got, tc.want)
		}
	}
}

func TestOddLabelsStillMakeAValidBundle(t *testing.T) {
	got := build{created: time.Unix(0, 0), labels: map[string]string{
		labelAuthors: "a\r\n\nSluice-Bundle: x\x1b" + strings.Repeat("é", 300), labelRevision: strings.Repeat("a", 129), labelCreated: "yesterday",
	}}.provenance()
	if !strings.HasPrefix(got.Author, "a Sluice-Bundle: x é") || len(got.Author) > maxAuthor || got.CommitSHA != "" || got.Timestamp != nil {
		t.Errorf("got %+v", got)
	}
}

func TestHints(t *testing.T) {
	// Whether each concerns team/web, and whether it concerns another repository.
	for body, want := range map[string][2]bool{
		`{"events": [{"action": "push", "target": {"repository": "team/web", "tag": "1"}}]}`:      {true, false},
		`{"events": [{"action": "push", "target": {"repository": "team/web"}}]}`:                  {false, false},
		`{"events": [{"action": "pull", "target": {"repository": "team/web", "tag": "1"}}]}`:      {false, false},
		`{"action": "push", "target": {"repository": "team/web", "tag": "1"}}`:                    {true, false},
		`{"type": "PUSH_ARTIFACT", "event_data": {"repository": {"repo_full_name": "team/web"}}}`: {true, false},
		`{"type": "PULL_ARTIFACT", "event_data": {"repository": {"repo_full_name": "team/web"}}}`: {false, false},
		`{"repository": {"repo_name": "team/web"}}`:                                               {true, false},
		`{"repository": "team/web"}`:                                          {true, false},
		`{"action": "published", "repository": {"full_name": "team/source"}}`: {true, true},
		``: {true, true},
	} {
		hint := ParseHint([]byte(body))
		if got := [2]bool{hint.Concerns("https://r.example/team/web"), hint.Concerns("r.example/steam/web")}; got != want {
			t.Errorf("%s: got %v, want %v", body, got, want)
		}
	}
}
