package fetch

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// ChartMediaType marks the layer of an OCI artifact that holds a chart.
const ChartMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// through sends a library's requests by a client, with its time limit.
type through struct{ client *http.Client }

func (t through) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.client.Do(request)
}

func (c *Cache) fromRegistry(ctx context.Context, source Source) (tree, error) {
	// A tag cannot hold a version's "+", so Helm writes "_".
	reference := ":" + strings.ReplaceAll(source.Version, "+", "_")
	if strings.HasPrefix(source.Version, "sha256:") {
		reference = "@" + source.Version
	}
	ref, err := name.ParseReference(strings.TrimPrefix(source.URL, "oci://") + reference)
	if err != nil {
		return nil, err
	}
	// The caller retries, so that no worker sleeps.
	artifact, err := remote.Image(ref, remote.WithContext(ctx), remote.WithTransport(through{c.client}),
		remote.WithRetryStatusCodes(), remote.WithRetryPredicate(func(error) bool { return false }))
	if refused, ok := errors.AsType[*transport.Error](err); ok {
		return nil, withStatus(refused.StatusCode, err)
	} else if err != nil {
		return nil, err
	}
	manifest, err := artifact.Manifest()
	if err != nil {
		return nil, err
	}
	for _, descriptor := range manifest.Layers {
		if descriptor.MediaType != ChartMediaType {
			continue
		}
		layer, err := artifact.LayerByDigest(descriptor.Digest)
		if err != nil {
			return nil, err
		}
		content, err := layer.Compressed()
		if err != nil {
			return nil, err
		}
		archive, err := readBounded(content)
		if err := errors.Join(err, content.Close()); err != nil {
			return nil, err
		}
		return unpackChart(archive)
	}
	return nil, errors.New("the artifact is not a Helm chart")
}
