// Package report writes findings for other programs, reads them back as a
// baseline, and describes the checks in Markdown.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Findings is the JSON form of a review, which is also that of a baseline.
type Findings struct {
	Findings []review.Finding `json:"findings"`
	// Diff is there only if it was asked for.
	*review.Diff
}

// ReadBaseline reads the JSON of an earlier review, in any encoding that a shell saves it in.
func ReadBaseline(data []byte) ([]review.Finding, error) {
	if !json.Valid(data) {
		file, err := yamldoc.Parse(data)
		if err != nil {
			return nil, err
		}
		data = []byte(file.Text)
	}
	var baseline Findings
	if err := json.Unmarshal(data, &baseline); err != nil {
		return nil, fmt.Errorf("not the JSON of a review: %w", err)
	}
	if baseline.Findings == nil {
		return nil, errors.New("not the JSON of a review: it has no list of findings")
	}
	for i, f := range baseline.Findings {
		if f.Fingerprint == "" {
			return nil, fmt.Errorf("finding %d has no fingerprint", i+1)
		}
	}
	return baseline.Findings, nil
}

// level returns the word that GitHub's annotations have for a severity.
func level(s review.Severity) string {
	switch {
	case s.AtLeast(review.P1):
		return "error"
	case s == review.P2:
		return "warning"
	}
	return "notice"
}

// GitHub returns a finding as a workflow command, which GitHub Actions shows at its line.
func GitHub(f review.Finding) string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := func(text string) string {
		return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(data.Replace(text))
	}
	return fmt.Sprintf("::%s file=%s,line=%d,col=%d,title=%s::%s", level(f.Severity), property(f.File), f.Line, f.Column,
		property(f.Severity.String()+" "+f.Check), data.Replace(strings.TrimSpace(f.Message+"\n"+f.Fix)))
}
