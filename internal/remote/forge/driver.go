package forge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

// The forges' limits, in bytes, but for a [Provider.MaxBody].
const (
	maxTitle       = 255
	maxBody        = 65000
	maxDescription = 140
)

// Driver is one forge's API, a request or two a method. What is common to all
// forges, such as adoption and idempotence, is added by [New].
type Driver interface {
	// Find lists the repository's own pull requests from head to base, never a
	// fork's. If there is an open one it may leave the others out.
	Find(ctx context.Context, head, base string) ([]Summary, error)
	// Create opens a pull request, and may leave its labels to Label.
	Create(ctx context.Context, request Request) (Summary, error)
	Label(ctx context.Context, number int64, labels []string) error
	// Get leaves the approvals to Reviews, or gives the Verdicts.
	Get(ctx context.Context, number int64) (PullRequest, error)
	// Reviews lists the verdicts, oldest first. Mere comments are left out.
	Reviews(ctx context.Context, number int64) ([]Review, error)
	// MayWrite reports whether a reviewer is known to have write access.
	MayWrite(ctx context.Context, review Review) (bool, error)
	Update(ctx context.Context, number int64, title, body string) error
	Close(ctx context.Context, number int64) error
	Comment(ctx context.Context, number int64, text string) error
	// Merge returns [ErrBehind] in place of a refusal that it can tell to be one.
	Merge(ctx context.Context, number int64, headSHA, subject string) error
	SetStatus(ctx context.Context, head Head, status Status) error
	Status(ctx context.Context, head Head, context string) (State, error)
	Heads(ctx context.Context, base string) ([]Head, error)
	// Tips may return other branches too.
	Tips(ctx context.Context, prefix string) (map[string]string, error)
	Protected(ctx context.Context, branch string) (bool, error)
}

// Queuer is the [Driver] of a forge that has merge queues.
type Queuer interface {
	Dropped(ctx context.Context, number int64) (bool, error)
	Dequeue(ctx context.Context, number int64) error
}

// Counter is the [Driver] of a forge whose rules count statuses, and cannot name one.
type Counter interface {
	// HasCI reports whether anything but that context reports on the repository's changes.
	HasCI(ctx context.Context, base, context string) (bool, error)
}

// Summary is what adoption needs to know of a pull request.
type Summary struct {
	Number int64
	Open   bool
	Labels []string
}

// Review is a verdict. With neither field set it withdraws the reviewer's last one.
type Review struct {
	Reviewer string
	// Account is the forge's ID of the reviewer, where the name does not serve as one.
	Account string
	// Official is the forge's own word that the review counts, where it gives one.
	Official          bool
	Approves, Objects bool
	// Comment is what was written with it. GitLab's approvals have none.
	Comment string
}

// New returns the Forge that works through a provider's driver. rest is its [Forge.Rest].
func New(provider *Provider, driver Driver, rest func(creating bool) time.Duration) Forge {
	return client{driver, cmp.Or(provider.MaxBody, maxBody), rest}
}

type client struct {
	driver  Driver
	maxBody int
	rest    func(creating bool) time.Duration
}

func (c client) Rest(creating bool) time.Duration { return c.rest(creating) }

var commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

func (c client) Ensure(ctx context.Context, request Request) (PullRequest, error) {
	request.Title, request.Body = cut(words.OneLine(request.Title), maxTitle), cutLines(request.Body, c.maxBody)
	if request.Head == "" || request.Base == "" || request.Title == "" {
		return PullRequest{}, Errorf(RequestRejected, "a pull request needs a head, a base and a title")
	}
	pull, err := c.findOrCreate(ctx, request)
	if err != nil {
		return PullRequest{}, explain(ctx, err)
	}
	missing := slices.DeleteFunc(slices.Clone(request.Labels), func(label string) bool {
		return slices.ContainsFunc(pull.Labels, func(has string) bool { return strings.EqualFold(has, label) })
	})
	if pull.Open && len(missing) > 0 {
		if err := c.driver.Label(ctx, pull.Number, missing); err != nil {
			return PullRequest{}, explain(ctx, err)
		}
	}
	return c.Get(ctx, pull.Number)
}

func (c client) findOrCreate(ctx context.Context, request Request) (Summary, error) {
	if pull, found, err := c.find(ctx, request); found || err != nil {
		return pull, err
	}
	pull, err := c.driver.Create(ctx, request)
	// GitHub's status for a duplicate is also that for a bad head, so only a look tells.
	if code := StatusOf(err); code == http.StatusConflict || code == http.StatusUnprocessableEntity {
		if pull, found, err := c.find(ctx, request); found || err != nil {
			return pull, err
		}
	}
	return pull, err
}

func (c client) find(ctx context.Context, request Request) (pull Summary, found bool, err error) {
	pulls, err := c.driver.Find(ctx, request.Head, request.Base)
	if err != nil || len(pulls) == 0 {
		return Summary{}, false, err
	}
	if i := slices.IndexFunc(pulls, func(p Summary) bool { return p.Open }); i >= 0 {
		return pulls[i], true, nil
	}
	return slices.MaxFunc(pulls, func(a, b Summary) int { return cmp.Compare(a.Number, b.Number) }), true, nil
}

func (c client) Get(ctx context.Context, number int64) (PullRequest, error) {
	pull, err := c.state(ctx, number)
	if err != nil {
		return PullRequest{}, err
	}
	reviews, err := c.driver.Reviews(ctx, number)
	if err != nil {
		return PullRequest{}, explain(ctx, err)
	}
	latest, objections := map[string]Review{}, false
	for _, review := range slices.Concat(pull.Verdicts, reviews) {
		latest[review.Reviewer+"\n"+review.Account] = review
	}
	pull.Verdicts = nil
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		review := latest[name]
		if !review.Approves && !review.Objects {
			continue
		}
		switch counts, err := c.driver.MayWrite(ctx, review); {
		case err != nil:
			return PullRequest{}, explain(ctx, err)
		case review.Objects:
			objections = objections || counts
		case counts:
			pull.Approvals = append(pull.Approvals, Review{Reviewer: review.Reviewer, Approves: true, Comment: review.Comment})
		default:
			pull.Uncounted = append(pull.Uncounted, review.Reviewer)
		}
	}
	pull.Approved = len(pull.Approvals) > 0 && !objections
	return pull, nil
}

// state reads a pull request without its reviews, and keeps only what holds.
func (c client) state(ctx context.Context, number int64) (PullRequest, error) {
	pull, err := c.driver.Get(ctx, number)
	switch {
	case err != nil:
		return PullRequest{}, explain(ctx, err)
	case pull.Number != number, pull.Base == "", !strings.HasPrefix(pull.URL, "https://") && !strings.HasPrefix(pull.URL, "http://"):
		return PullRequest{}, invalidAnswer()
	case !pull.Merged:
		pull.MergeCommit, pull.MergedBy, pull.MergedAt = "", "", time.Time{}
	case !commitID.MatchString(pull.MergeCommit):
		pull.MergeCommit = ""
	}
	if pull.Open = pull.Open && !pull.Merged; !pull.Open {
		pull.Conflicted, pull.CheckRun, pull.MergeGroups = false, "", nil
	}
	return pull, nil
}

func (c client) Update(ctx context.Context, number int64, title, body string) error {
	if title = cut(words.OneLine(title), maxTitle); title == "" {
		return Errorf(RequestRejected, "a pull request needs a title")
	}
	return explain(ctx, c.driver.Update(ctx, number, title, cutLines(body, c.maxBody)))
}

func (c client) Close(ctx context.Context, number int64, comment string) error {
	if pull, err := c.state(ctx, number); err != nil || !pull.Open {
		return err
	}
	refusal := explain(ctx, c.driver.Close(ctx, number))
	if refusal != nil && ReasonOf(refusal) != RequestRejected {
		return refusal
	}
	// GitLab answers with success while it is merging, and goes on with the merge.
	switch pull, err := c.state(ctx, number); {
	case err != nil:
		return err
	case pull.Open:
		return cmp.Or[error](refusal, Errorf(RequestRejected, "the forge has left pull request %d open", number))
	case pull.Merged, refusal != nil, comment == "":
		return nil
	}
	// The comment comes last, so that a close that keeps failing does not repeat it.
	return explain(ctx, c.driver.Comment(ctx, number, cut(comment, maxBody)))
}

func (c client) Merge(ctx context.Context, number int64, headSHA, subject string) error {
	if err := checkCommit(headSHA); err != nil {
		return err
	}
	refusal := c.driver.Merge(ctx, number, headSHA, cut(words.OneLine(subject), maxTitle))
	code := StatusOf(refusal)
	if !slices.Contains([]int{http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusConflict, http.StatusUnprocessableEntity}, code) {
		return explain(ctx, refusal)
	}
	if pull, err := c.state(ctx, number); err != nil || pull.Merged {
		return err
	}
	e := Errorf(NotMergeable, "%s", explain(ctx, refusal))
	e.StatusCode = code
	return e
}

func (c client) Dropped(ctx context.Context, number int64) (bool, error) {
	if queuer, ok := c.driver.(Queuer); ok {
		dropped, err := queuer.Dropped(ctx, number)
		return dropped, explain(ctx, err)
	}
	pull, err := c.state(ctx, number)
	return pull.Open, err
}

func (c client) Dequeue(ctx context.Context, number int64) error {
	if queuer, ok := c.driver.(Queuer); ok {
		return explain(ctx, queuer.Dequeue(ctx, number))
	}
	return nil
}

func (c client) Protected(ctx context.Context, branch string) (bool, error) {
	if branch == "" {
		return false, Errorf(RequestRejected, "the branch has no name")
	}
	protected, err := c.driver.Protected(ctx, branch)
	return protected, explain(ctx, err)
}

func checkCommit(sha string) error {
	if !commitID.MatchString(sha) {
		return Errorf(RequestRejected, "%.100q is not a full commit ID", sha)
	}
	return nil
}

// explain strips a client library's words from an error. The transport makes an
// Error of every failed request, so any other is an answer that did not decode.
func explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return invalidAnswer()
}

func invalidAnswer() error {
	return Errorf(InvalidAnswer, "the forge's answer is not what its API documents: check git.provider and git.apiURL")
}

const maxPages = 100

// Pages collects a list. read gets pages from 1, and says whether there are more.
func Pages[T any](read func(page int) (items []*T, more bool, err error)) ([]*T, error) {
	var all []*T
	for page := 1; page <= maxPages; page++ {
		items, more, err := read(page)
		if err != nil {
			return nil, err
		}
		if all = append(all, slices.DeleteFunc(items, func(item *T) bool { return item == nil })...); !more {
			return all, nil
		}
	}
	return nil, Errorf(InvalidAnswer, "a list of the forge's has more than %d pages", maxPages)
}
