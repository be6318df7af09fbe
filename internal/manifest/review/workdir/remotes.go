package workdir

import (
	"context"
	"path"
	"strings"
	"sync"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// Home describes the repository that some paths are in, by their names in FS. Git is
// asked only when an answer is needed, and where it has none, none is given.
func (d *Dir) Home(ctx context.Context, names []string) world.Home {
	if !d.inGit {
		// Outside a repository, the working directory stands for one if it holds the paths.
		home := world.Home{Top: d.Here}
		if len(names) > 0 && (d.Here == "." || !strings.HasPrefix(names[0]+"/", d.Here+"/")) {
			if home.Top = names[0]; world.MayHoldManifests(names[0]) {
				home.Top = path.Dir(names[0])
			}
		}
		return home
	}
	return world.Home{
		Addresses: sync.OnceValue(func() (addresses []string) {
			out, _ := d.git(ctx, "config", "--get-regexp", `^remote\..*\.url$`)
			for line := range strings.Lines(string(out)) {
				_, address, _ := strings.Cut(strings.TrimSpace(line), " ")
				addresses = append(addresses, address)
			}
			return addresses
		}),
		Branch: sync.OnceValue(func() string {
			out, _ := d.git(ctx, "branch", "--show-current")
			return strings.TrimSpace(string(out))
		}),
	}
}
