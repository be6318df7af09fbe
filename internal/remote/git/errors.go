package git

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

// Kind is the cause of an Error, fit to be a condition's reason.
type Kind string

// The kinds of Error.
const (
	InvalidURL           Kind = "InvalidURL"
	AddressRefused       Kind = "AddressRefused"
	InvalidCredentials   Kind = "InvalidCredentials"
	InvalidBranch        Kind = "InvalidBranch"
	InvalidChange        Kind = "InvalidChange"
	AuthenticationFailed Kind = "AuthenticationFailed"
	HostKeyRejected      Kind = "HostKeyRejected"
	CertificateRejected  Kind = "CertificateRejected"
	RepositoryNotFound   Kind = "RepositoryNotFound"
	RepositoryEmpty      Kind = "RepositoryEmpty"
	BranchNotFound       Kind = "BranchNotFound"
	CommitNotFound       Kind = "CommitNotFound"
	RemoteUnreachable    Kind = "RemoteUnreachable"
	// PushRejected means that the remote refuses the commit, by a hook or a branch rule.
	PushRejected Kind = "PushRejected"
	// BranchBusy means that other writers won every attempt.
	BranchBusy Kind = "BranchBusy"
	// BranchNotOurs means that a proposal's branch holds someone else's commits,
	// which replacing or deleting it would lose.
	BranchNotOurs Kind = "BranchNotOurs"
	// PushUnconfirmed means that a push got no answer and may yet land.
	PushUnconfirmed Kind = "PushUnconfirmed"
	// CacheFailed means that git fails although the remote answers, even on a new cache.
	CacheFailed Kind = "CacheFailed"
)

var (
	// ErrOutside is the cause when a symlink leads out of the repository.
	ErrOutside = errors.New("a symlink leads outside the repository")
	// ErrTooLarge is the cause when a file is over MaxFileBytes.
	ErrTooLarge = errors.New("the file is larger than 32 MiB")
	// ErrClosed is returned for work that the engine's Close cut short.
	ErrClosed = errors.New("the git engine is closed")

	errMissing = errors.New("the object is not in the cache")
)

// Error is a failure with a known cause. Its text holds no secret, is short,
// and stays the same while the problem does.
type Error struct {
	Kind    Kind
	Message string
	// Cause may be nil. Message has said all of it that may be shown.
	Cause error
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// Temporary reports whether trying again may help with nothing corrected.
func (e *Error) Temporary() bool {
	return e.Kind == RemoteUnreachable || e.Kind == BranchBusy || e.Kind == PushUnconfirmed || e.Kind == CacheFailed
}

// KindOf returns the Kind of the Error in err's chain, or "".
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

const maxMessage = 500

func fail(kind Kind, format string, args ...any) error {
	message := words.OneLine(fmt.Sprintf(format, args...))
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "..."
	}
	return &Error{Kind: kind, Message: message}
}

func refusedHost(refusal error) error {
	return &Error{Kind: AddressRefused, Message: "the git URL's host is refused: " + refusal.Error(), Cause: refusal}
}

// volatile matches what differs between two reports of one problem: object
// IDs, durations and temporary names.
var volatile = regexp.MustCompile(`\b[0-9a-f]{7,64}\b|\b[0-9.]+ ?(ms|s|seconds)\b|\btmp_\w+`)

// quote makes the words of git or of a remote fit for an Error.
func (r *Repo) quote(text string) string {
	text = strings.ReplaceAll(r.redact(text), r.engine.options.CacheDir, "<cache>")
	return volatile.ReplaceAllString(words.OneLine(text), "...")
}
