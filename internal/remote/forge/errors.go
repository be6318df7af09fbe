package forge

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

// The reasons of an Error, fit to be a condition's.
const (
	// InvalidConfiguration means that the provider or a URL cannot be used.
	InvalidConfiguration = "InvalidConfiguration"
	InvalidCredentials   = "InvalidCredentials"
	AuthenticationFailed = "AuthenticationFailed"
	PermissionDenied     = "PermissionDenied"
	CertificateRejected  = "CertificateRejected"
	// AddressRefused means that the outbound policy forbids the forge's address.
	AddressRefused = "AddressRefused"
	NotFound       = "NotFound"
	// RequestRejected means that the request is invalid, or at odds with the repository's state.
	RequestRejected = "RequestRejected"
	NotMergeable    = "NotMergeable"
	// RateLimited is the forge's limit, or Sluice's own budget.
	RateLimited      = "RateLimited"
	ForgeUnavailable = "ForgeUnavailable"
	InvalidAnswer    = "InvalidAnswer"
)

// ErrNotMergeable matches, by errors.Is, the Error of a merge that the forge
// will not make for now: for checks, reviews, a conflict or a head that moved.
var ErrNotMergeable = errors.New("the forge will not merge the pull request yet")

// ErrBehind is the [ErrNotMergeable] of a forge that merges a branch only while
// that has all of its base.
var ErrBehind error = &Error{Reason: NotMergeable, Message: "the pull request's branch must first catch up with its base"}

// ErrQueued is the [ErrNotMergeable] of a pull request that a merge queue is to merge.
var ErrQueued error = &Error{Reason: NotMergeable, Message: "the pull request is in the merge queue"}

// ErrUnseen says that the forge does not yet know a commit as a pull request's head.
var ErrUnseen error = &Error{Reason: ForgeUnavailable, Message: "the forge has not yet noticed the push to the pull request"}

// Error is a failure with a known cause, which never rests on the forge's
// wording. Its text holds no secret, is short, and stays the same while the
// problem does.
type Error struct {
	Reason, Message string
	// StatusCode is the forge's HTTP status, or zero.
	StatusCode int
	// Code is the forge's own name for the kind of failure, where it gives one.
	Code string
	// RetryAfter, if not zero, is how long the same call will fail.
	RetryAfter time.Duration
}

const maxMessage = 500

// Errorf returns an Error whose message is one short line.
func Errorf(reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: cut(words.OneLine(fmt.Sprintf(format, args...)), maxMessage)}
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Is matches ErrNotMergeable.
func (e *Error) Is(target error) bool { return target == ErrNotMergeable && e.Reason == NotMergeable }

// Temporary reports whether trying again may help with nothing corrected.
func (e *Error) Temporary() bool {
	return e.Reason == RateLimited || e.Reason == ForgeUnavailable || e.Reason == NotMergeable || e.Reason == InvalidAnswer
}

// ReasonOf returns the Reason of the Error in err's chain, or "".
func ReasonOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return ""
}

// StatusOf returns the StatusCode of the Error in err's chain, or zero.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.StatusCode
	}
	return 0
}

// cut shortens text to limit bytes, between characters, and shows that it did.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-3], "") + "..."
}

// cutLines is cut for Markdown. It cuts between lines where it can, since what is
// left of a code span would no longer be code.
func cutLines(text string, limit int) string {
	const note = "\n\n... The forge takes no more text."
	if len(text) > limit {
		if end := strings.LastIndexByte(text[:limit-len(note)], '\n'); end > 0 {
			return strings.TrimRight(text[:end], "\n") + note
		}
	}
	return cut(text, limit)
}
