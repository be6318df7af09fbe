package git

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// defaultSSHUser keeps ssh from using the name of whoever runs us.
const defaultSSHUser = "git"

// remote is a checked repository address.
type remote struct {
	// url is what git is given and messages show. For HTTP it has no user.
	url                    string
	scheme                 string
	user, host, port, path string
}

var (
	scpForm  = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[0-9a-fA-F:.]+\]|[^@/:\[\]]+):([^:].*)$`)
	hostName = regexp.MustCompile(`^\w[\w.-]*$`)
	userName = regexp.MustCompile(`^\w[\w.+@-]*$`)
	objectID = regexp.MustCompile(`^[0-9a-f]{40}$`)
	// badBranch is the rules of git-check-ref-format(1), and no leading dash.
	badBranch = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^@$|^HEAD$`)
)

// CheckURL reports whether the engine accepts a repository URL: https://,
// ssh:// or user@host:path, and with allowLocal also http:// and file://. The
// error never repeats the URL, which may hold a password.
func CheckURL(url string, allowLocal bool) error {
	_, err := parseRemote(url, allowLocal)
	return err
}

func badURL(why string) error { return fail(InvalidURL, "the git URL %s", why) }

func parseRemote(raw string, allowLocal bool) (remote, error) {
	switch {
	case raw == "":
		return remote{}, badURL("is empty")
	case len(raw) > 2048:
		return remote{}, badURL("is longer than 2048 bytes")
	case strings.ContainsFunc(raw, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return remote{}, badURL("holds a space or a control character")
	case strings.Contains(raw, "://"):
		return parseURL(raw, allowLocal)
	}
	m := scpForm.FindStringSubmatch(raw)
	if m == nil {
		return remote{}, badURL("must look like https://host/path, ssh://user@host/path or user@host:path")
	}
	if before, _, found := strings.Cut(m[3], "@"); found && m[1] == "" && !strings.Contains(before, "/") {
		return remote{}, badURL("holds a password: put it in the Secret")
	}
	r := remote{url: raw, scheme: "ssh", user: m[1], host: strings.Trim(m[2], "[]"), path: m[3]}
	if r.user == "" {
		r.user, r.url = defaultSSHUser, defaultSSHUser+"@"+raw
	}
	return r, r.check()
}

func parseURL(raw string, allowLocal bool) (remote, error) {
	u, err := url.Parse(raw)
	if err != nil {
		return remote{}, badURL("is malformed")
	}
	if _, has := u.User.Password(); has {
		return remote{}, badURL("holds a password: put it in the Secret")
	}
	if u.OmitHost {
		return remote{}, badURL("must have two slashes after " + u.Scheme + ":")
	}
	if strings.ContainsAny(raw, "?#") {
		return remote{}, badURL("must have no query or fragment")
	}
	r := remote{scheme: u.Scheme, user: u.User.Username(), host: u.Hostname(), port: u.Port(), path: u.Path}
	switch u.Scheme {
	case "ssh":
		r.user = cmp.Or(r.user, defaultSSHUser)
		u.User = url.User(r.user)
	case "https":
		u.User = nil
	case "http", "file":
		if !allowLocal {
			return remote{}, badURL("uses " + u.Scheme + "://, which needs a controller with --allow-local-git")
		}
		u.User = nil
	default:
		return remote{}, badURL("uses " + u.Scheme + "://, and must use https or ssh")
	}
	r.url = strings.TrimRight(u.String(), "/")
	return r, r.check()
}

func (r remote) check() error {
	port, err := strconv.ParseUint(cmp.Or(r.port, "22"), 10, 16)
	switch {
	case r.scheme == "file" && r.host != "":
		return badURL("must look like file:///absolute/path")
	case r.scheme != "file" && !hostName.MatchString(r.host) && net.ParseIP(r.host) == nil:
		return badURL("has no valid host")
	case err != nil || port == 0:
		return badURL("has no valid port")
	case r.user != "" && !userName.MatchString(r.user):
		return badURL("has no valid user name")
	case strings.Trim(r.path, "/") == "" || strings.HasPrefix(strings.TrimLeft(r.path, "/"), "-") ||
		strings.ContainsFunc(r.path, unicode.IsControl):
		return badURL("has no valid repository path")
	case r.scheme == "ssh" && strings.Contains(r.path, "@["):
		return badURL("has @[ in its path, after which git would look for the host")
	}
	return nil
}

// identity is the same for the spellings of one repository at one address. It
// decides who takes turns, so a false match costs only time. It keeps the host and
// port, so that an address which hangs holds up nobody who uses another.
func (r remote) identity() string {
	return strings.ToLower(r.host) + ":" + r.port + "/" + giturl.URL{Path: r.path}.Repository().Path
}

func checkBranch(branch string) error {
	if len(branch) > 255 || badBranch.MatchString(branch) {
		return fail(InvalidBranch, "%.100q is not a valid branch name", branch)
	}
	return nil
}

func checkCommit(id string) error {
	if !objectID.MatchString(id) {
		return fail(CommitNotFound, "%.100q is not a full commit ID", id)
	}
	return nil
}
