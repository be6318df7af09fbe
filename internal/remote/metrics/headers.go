package metrics

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	headerPrefix = "header."
	maxRedirects = 10
	// shortestSecret keeps a tenant called "1" from blotting out every digit of a message.
	shortestSecret = 4
)

// headers are those that a Secret adds to a query.
type headers http.Header

func headersFrom(secret map[string][]byte) (headers, error) {
	all := http.Header{}
	for _, key := range slices.Sorted(maps.Keys(secret)) {
		name, ok := strings.CutPrefix(key, headerPrefix)
		if !ok {
			continue
		}
		value := string(bytes.TrimSpace(bytes.TrimPrefix(secret[key], []byte("\ufeff"))))
		switch name = http.CanonicalHeaderKey(name); {
		case !httpguts.ValidHeaderFieldName(name):
			return nil, fmt.Errorf("%s does not name a header", key)
		case value == "" || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("%s must be one line of text", key)
		case slices.Contains([]string{"Accept-Encoding", "Cache-Control", "Connection", "Content-Length", "Host", "Transfer-Encoding", "Upgrade"}, name):
			return nil, fmt.Errorf("%s is a header that Sluice sets itself", key)
		case name == "Authorization" && len(secret["token"])+len(secret["password"]) > 0:
			return nil, fmt.Errorf("has both %s and a token or password; keep one", key)
		}
		all.Add(name, value)
	}
	return headers(all), nil
}

// keepToOrigin takes the headers off a request that is redirected to another server.
func (h headers) keepToOrigin(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		for name := range h {
			next.Header.Del(name)
		}
	}
	return nil
}

// redact removes the headers' values from text that a server sent.
func (h headers) redact(text string) string {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		for _, value := range h[name] {
			if len(value) >= shortestSecret {
				text = strings.ReplaceAll(text, value, "[redacted]")
			}
		}
	}
	return text
}
