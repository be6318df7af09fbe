package registry

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

const (
	chartServer = "the chart repository"
	// An index lists every version of every chart, so it is far larger than a registry's answers.
	maxIndex, indexTimeout = 64 << 20, 2 * time.Minute
)

// NewChartSelection checks the part of a Subscription that selects a chart's versions.
func NewChartSelection(spec *v1alpha1.ChartSubscription) (s *Selection, err error) {
	s = &Selection{strategy: v1alpha1.TagSemver, filter: regexp.MustCompile(""), charts: true}
	if s.versions, err = semver.NewConstraint(cmp.Or(spec.Semver, "*")); err != nil {
		return nil, fail(ReasonInvalidSelection, "chart.semver: %v", err)
	}
	return s, nil
}

// OpenChart is [Client.Open] for oci://HOST/NAME or https://HOST/NAME. The source's tags are the chart's versions.
func (c *Client) OpenChart(ctx context.Context, tenant, address string, secret map[string][]byte) (Source, error) {
	if repository, ok := strings.CutPrefix(address, "oci://"); ok {
		r, err := c.open(ctx, tenant, repository, secret)
		return ociChart{versions{address}, r}, err
	}
	source, err := fetch.Parse(address, "0")
	if err != nil || source.Kind != fetch.Repository {
		return nil, fail(ReasonInvalidSelection, "chart.repository must be oci://HOST/NAME or https://HOST/NAME")
	}
	i := index{versions: versions{address}, source: source}
	if i.access, err = chartAccess(secret, source.URL); err == nil {
		i.http, err = c.policy.Client(outbound.Limits{Timeout: indexTimeout, MaxBytes: maxIndex, CA: i.access.CA})
	}
	if err != nil {
		return nil, fail(ReasonInvalidSecret, "secretRef: %v", err)
	}
	i.guard = guard{i.http.Transport, chartServer, strings.HasPrefix(address, "http://"), c.clock}
	return i, nil
}

// chartAccess sends a token as a password, since Helm knows no other way.
func chartAccess(secret map[string][]byte, url string) (outbound.Access, error) {
	access, err := outbound.AccessFrom(secret)
	if config, ok := secret[dockerConfigKey]; ok && err == nil {
		access.Username, access.Password, err = Login(config, url)
	} else if access.Token != "" {
		access.Username, access.Password = cmp.Or(access.Username, "x-access-token"), access.Token
	}
	access.Token = ""
	return access, err
}

// versions is the part of a [Source] whose tags say all: a Bundle has a chart's version, and no digest.
type versions struct{ address string }

func (v versions) names() []string { return []string{v.address} }

func (versions) date(_ context.Context, images []Image) ([]Image, error) {
	return slices.Clone(images), nil
}

func (v versions) resolve(ctx context.Context, images []Image) ([]Image, error) {
	return v.date(ctx, images)
}

// ociChart is a chart in a registry.
type ociChart struct {
	versions
	repository *Repository
}

func (o ociChart) tags(ctx context.Context) ([]string, error) {
	tags, err := o.repository.tags(ctx)
	for i := range tags {
		tags[i] = chart.FromTag(tags[i])
	}
	return tags, err
}

// Provenance reads the annotations that Helm writes.
func (o ociChart) Provenance(ctx context.Context, image Image) (v1alpha1.Provenance, error) {
	return o.repository.provenance(ctx, image.Tag, o.repository.name.Tag(chart.Tag(image.Tag)))
}

// Close ends the registry's connections.
func (o ociChart) Close() { o.repository.Close() }

// index is a chart in a chart repository.
type index struct {
	versions
	source fetch.Source
	access outbound.Access
	http   *http.Client
	guard  guard
}

func (i index) tags(ctx context.Context) ([]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fetch.IndexOf(i.source), nil)
	if err != nil {
		return nil, fail(ReasonInvalidSelection, "chart.repository is not a valid address")
	}
	if login := i.access.Authorization(); login != "" {
		request.Header.Set("Authorization", login)
	}
	client := *i.http
	client.Transport = ownHost{i.guard, request.URL.Host}
	response, err := client.Do(request)
	if err != nil {
		return nil, outbound.CallFailed(chartServer, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, outbound.BadStatus(chartServer, response.StatusCode, nil, time.Time{})
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, outbound.CallFailed(chartServer, err)
	}
	listed, err := fetch.VersionsIn(data, i.source)
	if errors.Is(err, fetch.ErrNotFound) {
		return nil, fail(outbound.ReasonNotFound, "%v", err)
	} else if err != nil {
		return nil, &outbound.Failure{Reason: outbound.ReasonBadAnswer, Message: err.Error(), Temporary: true}
	}
	return listed, nil
}

// Provenance is empty, since an index says nothing of a chart's build.
func (index) Provenance(context.Context, Image) (v1alpha1.Provenance, error) {
	return v1alpha1.Provenance{}, nil
}

// Close ends the repository's connections.
func (i index) Close() { i.http.CloseIdleConnections() }

// ownHost keeps a login from following a redirect to another port or a subdomain, as it otherwise would.
type ownHost struct {
	next http.RoundTripper
	host string
}

func (o ownHost) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host != o.host {
		request = request.Clone(request.Context())
		request.Header.Del("Authorization")
	}
	return o.next.RoundTrip(request)
}
