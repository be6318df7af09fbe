package forgetest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

const giteaConfig = `RUN_USER = %[1]s
WORK_PATH = %[2]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[3]d
DOMAIN = 127.0.0.1
ROOT_URL = http://127.0.0.1:%[3]d/
LOCAL_ROOT_URL = http://127.0.0.1:%[3]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[2]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[repository]
ROOT = %[2]s/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$32
[api]
MAX_RESPONSE_ITEMS = %[4]d
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[packages]
ENABLED = false
[oauth2]
ENABLED = false
[git.config]
core.fsync = none
[log]
LEVEL = Warn
`

// supervisor runs Gitea until its input ends, which it does when the test binary
// does, however that happens. Then it clears Gitea's folder away. For each line of
// input it kills Gitea, answers with a line, and starts it again.
const supervisor = `while :; do
	"$@" >"$0/log" 2>&1 </dev/null &
	read -r _; ended=$?
	kill -9 $!; wait
	[ $ended = 0 ] || break
	echo
done
rm -rf "$0" || { sleep 2; rm -rf "$0"; }`

// giteaProcess is the test binary's one Gitea.
type giteaProcess struct {
	program, dir, url string
	// account is who it runs as: not root, which Gitea refuses.
	account    *user.User
	credential *syscall.Credential
	// leash is the supervisor's input, and killed its output.
	leash  io.Writer
	killed io.Reader
	// The tokens of Alice and of Bot.
	adminToken, botToken string
	repos                atomic.Int64
}

var shared struct {
	once  sync.Once
	gitea *giteaProcess
	err   error
}

func sharedGitea(t testing.TB) *giteaProcess {
	t.Helper()
	locate.Heavy(t, "Gitea")
	program := locate.Program(t, "gitea")
	shared.once.Do(func() {
		shared.gitea = &giteaProcess{program: program}
		shared.err = shared.gitea.start()
	})
	must(t, shared.err)
	return shared.gitea
}

// RestartGitea ends the test binary's Gitea as kill -9 does, and returns when it serves again.
func RestartGitea(t testing.TB) {
	t.Helper()
	g := sharedGitea(t)
	_, err := io.WriteString(g.leash, "\n")
	must(t, err)
	_, err = g.killed.Read(make([]byte, 1))
	must(t, err)
	must(t, g.await())
}

func (g *giteaProcess) start() error {
	if err := g.configure(); err != nil {
		return fmt.Errorf("configure Gitea: %w", err)
	}
	cmd := g.command("/bin/sh", "-c", supervisor, g.dir, g.program, "web", "--config", g.config())
	var err error
	if g.leash, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if g.killed, err = cmd.StdoutPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, os.RemoveAll(g.dir))
	}
	if err := g.await(); err != nil {
		return err
	}
	if g.adminToken, err = g.addUser(Alice, "--admin"); err != nil {
		return err
	}
	if g.botToken, err = g.addUser(Bot); err != nil {
		return err
	}
	return g.addTeam()
}

func (g *giteaProcess) config() string { return filepath.Join(g.dir, "app.ini") }

func (g *giteaProcess) configure() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	if err := listener.Close(); err != nil {
		return err
	}
	g.url = "http://127.0.0.1:" + strconv.Itoa(port)
	if g.account, err = user.Current(); err == nil && os.Getuid() == 0 {
		g.account, err = user.Lookup("nobody")
	}
	if err != nil {
		return err
	}
	if g.dir, err = os.MkdirTemp("", "sluice-gitea-"); err != nil {
		return err
	}
	err = os.WriteFile(g.config(), fmt.Appendf(nil, giteaConfig, g.account.Username, g.dir, port, pageSize), 0o600)
	if err != nil || os.Getuid() != 0 {
		return err
	}
	uid, errUID := strconv.Atoi(g.account.Uid)
	gid, errGID := strconv.Atoi(g.account.Gid)
	g.credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return errors.Join(errUID, errGID, os.Chown(g.config(), uid, gid), os.Chown(g.dir, uid, gid), g.copyProgram())
}

// copyProgram puts Gitea where its account can run it, which root's home is not.
func (g *giteaProcess) copyProgram() error {
	original := g.program
	g.program = filepath.Join(g.dir, "gitea")
	// A copy that this process wrote could be held open by any child that it forks meanwhile.
	if out, err := exec.Command("cp", original, g.program).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return os.Chmod(g.program, 0o755)
}

// command has a process group of its own, so that Ctrl-C spares the supervisor.
func (g *giteaProcess) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = g.dir, &syscall.SysProcAttr{Setpgid: true, Credential: g.credential}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + g.dir, "USER=" + g.account.Username, "GITEA_WORK_DIR=" + g.dir, "GOGC=400"}
	return cmd
}

func (g *giteaProcess) await() error {
	client := http.Client{Timeout: 10 * time.Second}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if response, err := client.Get(g.url + "/api/v1/version"); err == nil {
			if _ = response.Body.Close(); response.StatusCode == http.StatusOK {
				return nil
			}
		}
	}
	output, err := os.ReadFile(filepath.Join(g.dir, "log"))
	return errors.Join(fmt.Errorf("gitea did not start:\n%s", output), err)
}

// addUser returns the user's token.
func (g *giteaProcess) addUser(name string, flags ...string) (string, error) {
	password := rand.Text()
	args := []string{"admin", "user", "create", "--config", g.config(), "--username", name, "--email", name + "@example.com", "--password", password, "--must-change-password=false"}
	if out, err := g.command(g.program, append(args, flags...)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("create Gitea's user %s: %w: %s", name, err, strings.TrimSpace(string(out)))
	}
	api := g.as(Alice)
	api.SetBasicAuth(name, password)
	api.SetSudo("")
	token, _, err := api.CreateAccessToken(sdk.CreateAccessTokenOption{Name: "tests", Scopes: []sdk.AccessTokenScope{sdk.AccessTokenScopeAll}})
	if err != nil {
		return "", fmt.Errorf("create the token of %s: %w", name, err)
	}
	return token.Token, nil
}

func (g *giteaProcess) addTeam() error {
	api := g.as(Alice)
	_, _, err := api.CreateOrg(sdk.CreateOrgOption{Name: Owner})
	for _, name := range []string{Bob, Carol, Stranger} {
		_, _, errUser := api.AdminCreateUser(sdk.CreateUserOption{Username: name, Email: name + "@example.com", Password: rand.Text(), MustChangePassword: new(false)})
		err = errors.Join(err, errUser)
	}
	team, _, errTeam := api.CreateTeam(Owner, sdk.CreateTeamOption{
		Name: "writers", Permission: sdk.AccessModeWrite, IncludesAllRepositories: true,
		Units: []sdk.RepoUnitType{sdk.RepoUnitCode, sdk.RepoUnitIssues, sdk.RepoUnitPulls},
	})
	if err = errors.Join(err, errTeam); err != nil {
		return fmt.Errorf("create Gitea's team: %w", err)
	}
	for _, name := range []string{Bot, Bob, Carol} {
		if _, err := api.AddTeamMember(team.ID, name); err != nil {
			return fmt.Errorf("add %s to Gitea's team: %w", name, err)
		}
	}
	return nil
}

// as returns a client that acts as a user.
func (g *giteaProcess) as(name string) *sdk.Client {
	// With no version to ask for or parse, none of the options can fail.
	api, _ := sdk.NewClient(g.url, sdk.SetGiteaVersion(""), sdk.SetToken(g.adminToken), sdk.SetSudo(name))
	return api
}
