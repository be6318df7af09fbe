package fetch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v4"
)

// versionsNamed is how many of a chart's versions an error suggests.
const versionsNamed = 5

type indexEntry struct {
	Version string   `yaml:"version"`
	URLs    []string `yaml:"urls"`
	Digest  string   `yaml:"digest"`
}

// IndexOf returns the address of the index of a source in a chart repository.
func IndexOf(source Source) string { return source.URL + "/index.yaml" }

func indexKey(source Source) string { return "index " + source.location() }

func indexSize(entries []indexEntry) (size int) {
	for _, entry := range entries {
		size += len(entry.Version) + len(entry.Digest) + textsSize(entry.URLs) + overhead
	}
	return size
}

// index downloads the entries of a source's chart, and keeps them for [Cache.entryOf].
func (c *Cache) index(ctx context.Context, source Source) ([]indexEntry, error) {
	return cached(c, indexKey(source), 0, indexSize, func() ([]indexEntry, error) {
		data, err := c.get(ctx, IndexOf(source))
		if err != nil {
			return nil, err
		}
		return entriesIn(data, source)
	})
}

func entriesIn(data []byte, source Source) ([]indexEntry, error) {
	var index struct {
		Entries map[string][]indexEntry `yaml:"entries"`
	}
	if err := yaml.Unmarshal(data, &index); err != nil || index.Entries == nil {
		return nil, fmt.Errorf("%s is not the index of a chart repository", IndexOf(source))
	}
	if len(index.Entries[source.Name]) == 0 {
		return nil, notFound{fmt.Errorf("the repository has no chart %q", source.Name)}
	}
	return index.Entries[source.Name], nil
}

// VersionsIn returns the versions that an index lists for a source's chart.
func VersionsIn(index []byte, source Source) ([]string, error) {
	return versionsOf(entriesIn(index, source))
}

func (c *Cache) repositoryVersions(ctx context.Context, source Source) ([]string, error) {
	return versionsOf(c.index(ctx, source))
}

func versionsOf(entries []indexEntry, err error) (versions []string, _ error) {
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	return versions, err
}

// entryOf reads the index, unless a recent one has the version. One that lacks it may be older than the version.
func (c *Cache) entryOf(ctx context.Context, source Source) (indexEntry, error) {
	recent, _ := recall[[]indexEntry](c, indexKey(source), versionsKept)
	if entry, err := findIn(recent, source); err == nil {
		return entry, nil
	}
	entries, err := c.index(ctx, source)
	if err != nil {
		return indexEntry{}, err
	}
	return findIn(entries, source)
}

func (c *Cache) fromRepository(ctx context.Context, source Source) (tree, error) {
	entry, err := c.entryOf(ctx, source)
	if err != nil {
		return nil, err
	}
	indexURL, err := url.Parse(IndexOf(source))
	if err != nil {
		return nil, err
	}
	location, err := indexURL.Parse(entry.URLs[0])
	if err != nil {
		return nil, fmt.Errorf("index.yaml: %w", err)
	}
	if location.Scheme == "oci" {
		repository, _, _ := strings.Cut(location.Path, ":")
		return c.fromRegistry(ctx, Source{URL: "oci://" + location.Host + repository, Version: entry.Version})
	}
	archive, err := c.get(ctx, location.String())
	if err != nil {
		return nil, err
	}
	if digest := fmt.Sprintf("%x", sha256.Sum256(archive)); entry.Digest != "" && digest != strings.TrimPrefix(entry.Digest, "sha256:") {
		return nil, fmt.Errorf("the archive has the digest %s, not the one in index.yaml", digest)
	}
	return unpackChart(archive)
}

func findIn(entries []indexEntry, source Source) (indexEntry, error) {
	var others []string
	for _, entry := range entries {
		if strings.TrimPrefix(entry.Version, "v") == strings.TrimPrefix(source.Version, "v") && len(entry.URLs) > 0 {
			return entry, nil
		}
		others = append(others, entry.Version)
	}
	others = others[:min(len(others), versionsNamed)]
	return indexEntry{}, notFound{fmt.Errorf("the repository does not have that version; it has %.200s", strings.Join(others, ", "))}
}
