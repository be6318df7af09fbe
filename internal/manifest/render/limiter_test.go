package render_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

type boundFiles struct {
	fstest.MapFS
	ctx context.Context
}

func (b boundFiles) Context() context.Context { return b.ctx }

func TestLargeRenderingsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := fstest.MapFS{}
		for dir, size := range map[string]int{"small": 1, "medium": 100 << 10, "large": 1 << 20} {
			files[dir+"/a.yaml"] = &fstest.MapFile{Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n#" + strings.Repeat("x", size))}
		}
		limiter, finish := render.NewLimiter(), make(chan struct{})
		var rendered, cancelled atomic.Int64
		// Each keeps its place until finish.
		start := func(ctx context.Context, count int, tenant string, dirs ...string) {
			for range count {
				go func() {
					turn := limiter.For(tenant).Begin()
					defer turn.End()
					for _, dir := range dirs {
						if _, err := render.Plain(turn.Files(boundFiles{files, ctx}), dir); errors.Is(err, context.Canceled) {
							cancelled.Add(1)
							return
						} else if err != nil {
							t.Error(err)
						}
					}
					rendered.Add(1)
					<-finish
				}()
			}
		}
		want := func(what string, count *atomic.Int64, n int64) {
			t.Helper()
			synctest.Wait()
			if got := count.Swap(0); got != n {
				t.Errorf("%s: got %d, want %d", what, got, n)
			}
		}

		start(t.Context(), 32, "a", "medium", "large")
		want("one tenant's large ones", &rendered, 2)
		start(t.Context(), 100, "a", "small")
		want("its small ones", &rendered, 100)
		start(t.Context(), 9, "a", "medium")
		want("its medium ones, whose places the waiting large ones have left", &rendered, 8)
		start(t.Context(), 2, "b", "large")
		want("another tenant's large ones", &rendered, 2)

		ctx, cancel := context.WithCancel(t.Context())
		start(ctx, 3, "c", "large")
		want("a third tenant's, with every place taken", &rendered, 0)
		cancel()
		want("those that gave up", &cancelled, 3)

		start(t.Context(), 2, "c", "large")
		close(finish)
		want("all that waited", &rendered, 30+1+2)
	})
}

func TestFilesOutliveTheirTurn(t *testing.T) {
	share := render.NewLimiter().For("a")
	for range 5 {
		turn := share.Begin()
		files := turn.Files(fstest.MapFS{"large": {Data: make([]byte, 1<<20)}})
		turn.End()
		// A place that this took would never be given up.
		if _, err := fs.ReadFile(files, "large"); err != nil {
			t.Fatal(err)
		}
	}
}
