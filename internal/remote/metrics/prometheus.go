// Package metrics asks a Prometheus server, or one with its API, for a number.
//
// Only a scalar or a single series that is not NaN, and that the server does not
// call partial or warn about, counts as an answer. Every other outcome is an
// [*outbound.Failure] that says why.
package metrics

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// The reasons for which a query has no number, beside those of package outbound.
const (
	ReasonInvalidSecret = "InvalidSecret"
	ReasonInvalidQuery  = "InvalidQuery"
	ReasonEmpty         = "EmptyResult"
	ReasonAmbiguous     = "AmbiguousResult"
	ReasonNotANumber    = "NotANumber"
	ReasonPartial       = "PartialResult"
)

const (
	server       = "Prometheus"
	timeout      = 20 * time.Second
	maxAnswer    = 1 << 20
	maxErrorText = 300
)

// Query evaluates PromQL at the server's present time. secret is the data of a
// Secret as [outbound.AccessFrom] reads it, with a key header.NAME for each further header; or nil.
func Query(ctx context.Context, policy outbound.Policy, address string, secret map[string][]byte, query string) (float64, *outbound.Failure) {
	access, err := outbound.AccessFrom(secret)
	if err != nil {
		return 0, fail(ReasonInvalidSecret, "secretRef: %v", err)
	}
	headers, err := headersFrom(secret)
	if err != nil {
		return 0, fail(ReasonInvalidSecret, "secretRef: %v", err)
	}
	client, err := policy.Client(outbound.Limits{Timeout: timeout, MaxBytes: maxAnswer, CA: access.CA})
	if err != nil {
		return 0, fail(ReasonInvalidSecret, "secretRef: %v", err)
	}
	defer client.CloseIdleConnections()
	client.CheckRedirect = headers.keepToOrigin

	address = strings.TrimRight(address, "/") + "/api/v1/query?" + url.Values{"query": {query}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, fail(ReasonInvalidQuery, "prometheusURL is malformed")
	}
	maps.Copy(request.Header, headers)
	// A kept answer would pass for a new sample. HTTP caches heed the first
	// directive, and query frontends the second.
	request.Header.Set("Cache-Control", "no-cache, no-store")
	if value := access.Authorization(); value != "" {
		request.Header.Set("Authorization", value)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, outbound.CallFailed(server, err)
	}
	defer func() { _ = response.Body.Close() }()
	return read(response, func(text string) string { return headers.redact(access.Redact(text)) })
}

// answer leaves out infos, which are advice about the query and report no missing data.
type answer struct {
	Status, Error string
	// Warnings are errors that did not stop the query, such as a store that is down.
	Warnings []any
	// IsPartial is how VictoriaMetrics says that a storage node did not answer.
	IsPartial bool
	Data      struct {
		ResultType string
		Result     json.RawMessage
		// Warnings is where Thanos' documentation puts them.
		Warnings []any
	}
}

// doubt returns why the result may not cover all the data. Only its wording would
// tell a harmless warning from a lost store, so every warning counts.
func (a *answer) doubt(redact func(string) string) *outbound.Failure {
	var texts []string
	for _, warning := range slices.Concat(a.Warnings, a.Data.Warnings) {
		texts = append(texts, redact(fmt.Sprint(warning)))
	}
	// Servers list them in any order, and the message must not change with that.
	slices.Sort(texts)
	switch {
	case len(texts) > 0:
		return fail(ReasonPartial, "%s warns, so its result may be partial: %q", server, condition.Clip(strings.Join(slices.Compact(texts), "; "), maxErrorText))
	case a.IsPartial:
		return fail(ReasonPartial, "%s says that its result is partial", server)
	}
	return nil
}

func read(response *http.Response, redact func(string) string) (float64, *outbound.Failure) {
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, outbound.CallFailed(server, err)
	}
	var a answer
	err = json.Unmarshal(body, &a)
	switch status := response.StatusCode; {
	case a.Status == "error" && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity):
		return 0, fail(ReasonInvalidQuery, "%s refused the query: %q", server, condition.Clip(redact(a.Error), maxErrorText))
	case status != http.StatusOK:
		return 0, outbound.BadStatus(server, status, nil, time.Time{})
	case err != nil || a.Status != "success":
		return 0, fail(outbound.ReasonBadAnswer, "prometheusURL does not answer as %s does", server)
	}
	if failure := a.doubt(redact); failure != nil {
		return 0, failure
	}
	value, failure := number(a.Data.ResultType, a.Data.Result)
	if failure == nil && math.IsNaN(value) {
		return 0, fail(ReasonNotANumber, "the query gave NaN, as 0/0 does")
	}
	return value, failure
}

func number(kind string, result json.RawMessage) (float64, *outbound.Failure) {
	var series []struct{ Value json.RawMessage }
	switch {
	case kind == model.ValScalar.String():
	case kind != model.ValVector.String() || json.Unmarshal(result, &series) != nil:
		return 0, fail(ReasonAmbiguous, "the query must give a scalar or an instant vector, not a range or text")
	case len(series) == 0:
		return 0, fail(ReasonEmpty, "the query's result is empty")
	case len(series) > 1:
		return 0, fail(ReasonAmbiguous, "the query gave more than one series; aggregate them, as with sum() or max()")
	default:
		result = series[0].Value
	}
	var sample model.Scalar
	if err := sample.UnmarshalJSON(result); err != nil {
		return 0, fail(ReasonNotANumber, "the query's result is not a number")
	}
	return float64(sample.Value), nil
}

func fail(reason, format string, args ...any) *outbound.Failure {
	return &outbound.Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
