package bench_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.etcd.io/etcd/pkg/v3/traceutil"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// model is what its releases have left of the first Pipeline, in etcd and in Git.
type model struct {
	// Objects are by etcd's key, and Files by path.
	Objects, Files map[string]string
	// Trees are Git's IDs of the environments' folders, in order.
	Trees []string
	// Host served the repository.
	Host     string
	Releases int
}

var modelFile = flag.String("model", "", "an absolute path at which BenchmarkSteady keeps its first Pipeline, to spare later runs of the same programs its releases")

// loadModel reports whether an earlier run has left one.
func (f *fleet) loadModel() bool {
	text, err := os.ReadFile(*modelFile)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	must(f.b, err)
	must(f.b, json.Unmarshal(text, &f.model))
	return true
}

func (f *fleet) host() string {
	address, err := url.Parse(f.Team.Repo.URL)
	must(f.b, err)
	return address.Host
}

var (
	uid        = regexp.MustCompile(`"([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}"`)
	commit     = regexp.MustCompile(`"commit":"(\w{40})"`)
	seenCommit = regexp.MustCompile(`"seen":\{"branch":"main","commit":"(\w+)"`)
)

func (f *fleet) readModel(files map[string]string) model {
	m := model{Objects: map[string]string{}, Files: map[string]string{}, Host: f.host(), Releases: f.version}
	for path := range files {
		m.Files[path] = f.git("show", "main:"+path) + "\n"
	}
	for _, env := range environments {
		m.Trees = append(m.Trees, f.git("rev-parse", "main:"+teamName(0)+"/"+appName(0)+"/"+env))
	}
	f.withEtcd(func(store mvcc.KV, _ backend.Backend) {
		all, err := store.Range(f.b.Context(), []byte("/registry/sluice.dev/"), []byte("/registry/sluice.dev0"), mvcc.RangeOptions{})
		must(f.b, err)
		counts, sizes := map[string]int{}, map[string]int{}
		for _, object := range all.KVs {
			if key := string(object.Key); strings.Contains(key, appName(0)) {
				kind := strings.Split(key, "/")[3]
				counts[kind], sizes[kind] = counts[kind]+1, sizes[kind]+len(object.Value)
				m.Objects[key] = string(f.ifLedger(key, object.Value, (*v1alpha1.Ledger).Unpacked))
			}
		}
		f.b.Logf("after %d releases a Pipeline has the objects %v, with the bytes %v", *pastReleases, counts, sizes)
	})
	if *modelFile != "" {
		text, err := json.Marshal(m)
		must(f.b, cmp.Or(err, os.WriteFile(*modelFile, text, 0o600)))
	}
	return m
}

// ifLedger converts an object's JSON if it is a Ledger's. Names can be replaced only in one that is unpacked.
func (f *fleet) ifLedger(key string, text []byte, convert func(*v1alpha1.Ledger) (*v1alpha1.Ledger, error)) []byte {
	if !strings.HasPrefix(key, "/registry/sluice.dev/ledgers/") {
		return text
	}
	l := &v1alpha1.Ledger{}
	must(f.b, json.Unmarshal(text, l))
	l, err := convert(l)
	must(f.b, err)
	text, err = json.Marshal(l)
	must(f.b, err)
	return text
}

func packed(l *v1alpha1.Ledger) (*v1alpha1.Ledger, error) { return l.Packed(), nil }

// grow adds copies of the model with their own names, UIDs, commits and folders, and starts the cluster.
// It writes etcd's file, since the API server would take hours.
func (f *fleet) grow(size int) {
	names := func(i int) []string { return []string{appName(0), appName(i), teamName(0), teamName(i)} }
	files := map[string]string{}
	for i := f.size; i < size; i++ {
		rename := strings.NewReplacer(names(i)...)
		for path, text := range f.model.Files {
			files[rename.Replace(path)] = rename.Replace(text)
		}
	}
	f.deployed = f.Team.Repo.Commit(f.b, "Add apps", files)
	trees := map[string]string{}
	for line := range strings.Lines(f.git("ls-tree", "-r", "-d", "main")) {
		fields := strings.Fields(line)
		trees[fields[3]] = fields[2]
	}
	uids, commits, common := map[string]bool{}, map[string]bool{}, []string{f.model.Host, f.host()}
	for _, object := range f.model.Objects {
		// A copy's Ledgers have last looked at the commit that adds its files.
		if seen := seenCommit.FindStringSubmatch(object); seen != nil {
			common = append(common, seen[0], strings.Replace(seen[0], seen[1], f.deployed, 1))
		}
		for _, id := range uid.FindAllString(object, -1) {
			uids[id] = true
		}
		for _, id := range commit.FindAllStringSubmatch(object, -1) {
			commits[id[1]] = true
		}
	}

	f.withEtcd(func(store mvcc.KV, _ backend.Backend) {
		for i := f.size; i < size; i++ {
			pairs := append(names(i), common...)
			for j, env := range environments {
				pairs = append(pairs, f.model.Trees[j], trees[teamName(i)+"/"+appName(i)+"/"+env])
			}
			for id := range uids {
				pairs = append(pairs, id, fmt.Sprintf(`"%08x%s`, i, id[9:]))
			}
			for id := range commits {
				pairs = append(pairs, `"commit":"`+id, fmt.Sprintf(`"commit":"%08x%s`, i, id[8:]))
			}
			rename := strings.NewReplacer(pairs...)
			for key, object := range f.model.Objects {
				store.Put([]byte(rename.Replace(key)), f.ifLedger(key, []byte(rename.Replace(object)), packed), lease.NoLease)
			}
		}
	})
	f.Cluster.Start(f.b)
	for ; f.size < size; f.size++ {
		if f.size%teamSize == 0 {
			f.addTeam(teamName(f.size))
		}
	}
}

// storedMB returns the size of the pages that etcd has in use once it has dropped old revisions.
func (f *fleet) storedMB() (size float64) {
	f.withEtcd(func(store mvcc.KV, file backend.Backend) {
		done, err := store.Compact(traceutil.TODO(), store.Rev())
		must(f.b, err)
		<-done
		store.Commit()
		size = float64(file.SizeInUse()) / 1e6
	})
	return size
}

// withEtcd opens the data of the stopped cluster.
func (f *fleet) withEtcd(use func(mvcc.KV, backend.Backend)) {
	config := backend.DefaultBackendConfig(nil)
	config.Path, config.UnsafeNoFsync = filepath.Join(f.Cluster.DataDir, "etcd", "member", "snap", "db"), true
	file := backend.New(config)
	store := mvcc.NewStore(nil, file, &lease.FakeLessor{}, mvcc.StoreConfig{})
	use(store, file)
	store.Commit()
	must(f.b, store.Close())
	must(f.b, file.Close())
}
