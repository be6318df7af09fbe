package report_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/report"
)

func TestCatalogueIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/review-checks.md")
	if err != nil || string(page) != report.Catalogue() {
		t.Errorf("docs/review-checks.md is stale (%v): run go generate ./internal/manifest/review/report", err)
	}
}

var awkward = review.Finding{Check: "host-path", Severity: review.P3, File: "a b,c:d.yaml", Line: 3, Column: 5, Message: "100% {0}\n::error::x", Fingerprint: "f"}

func TestUsersTextCannotForgeAWorkflowCommand(t *testing.T) {
	if got, want := report.GitHub(awkward), "::notice file=a b%2Cc%3Ad.yaml,line=3,col=5,title=P3 host-path::100%25 {0}%0A::error::x"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSARIF(t *testing.T) {
	for why, c := range map[string]struct {
		findings []review.Finding
		want     []string
	}{
		"null results would mean that the tool did not run": {nil, []string{`"results":[]`, `"rules":[]`, `"version":"2.1.0"`}},
		"paths are URIs, braces are doubled, and twins are told apart": {[]review.Finding{awkward, awkward},
			[]string{`"uri":"./a%20b,c:d.yaml"`, `{{0}}`, `"level":"note"`, `"startLine":3`, `"f:2"`, `"ruleIndex":0`}},
	} {
		data, err := json.Marshal(report.SARIF(c.findings, "1.0.0"))
		for _, want := range c.want {
			if err != nil || !strings.Contains(string(data), want) || strings.Contains(string(data), `"ruleIndex":1`) {
				t.Errorf("%s: no %s in %s (%v)", why, want, data, err)
			}
		}
	}
}

func TestReadBaseline(t *testing.T) {
	for text, sound := range map[string]bool{
		"\uFEFF{\"findings\": [{\"fingerprint\": \"f\"}]}\r\n": true, `{"findings": []}`: true,
		"": false, "{}": false, `{"findings": [{"check": "a"}]}`: false, `{"findings": [`: false,
	} {
		if _, err := report.ReadBaseline([]byte(text)); (err == nil) != sound {
			t.Errorf("%q: %v", text, err)
		}
	}
}
