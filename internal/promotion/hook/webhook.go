package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/hook/protocol"
)

// The reasons that a custom step gives.
const (
	ReasonWebhookPending = "WebhookPending"
	// ReasonWebhookFailed says that the service answered fail.
	ReasonWebhookFailed = "WebhookFailed"
	// ReasonWebhookInvalid says that it refused the call, or broke the protocol.
	ReasonWebhookInvalid = "WebhookInvalid"
	ReasonWebhookTimeout = "WebhookTimeout"
)

const (
	defaultWebhookSeconds = 300
	// The pause between two calls doubles from the one to the other.
	minWebhookPause, maxWebhookPause = time.Second, 15 * time.Second
)

// conversation is the calls of one custom step. They run beside the passes, so
// that a service may take its time and an abort need not wait for it.
type conversation struct {
	mu      sync.Mutex
	wake    func()
	calling bool
	last    webhookAnswer
	pause   time.Duration
	next    time.Time
}

// Conversations holds the calls under way, by idempotency key. It is only a cache:
// after a restart the same call is made again. The zero value is ready for use.
type Conversations struct{ byKey sync.Map }

// Webhook is a hook that a service answers.
type Webhook struct {
	Hook
	Conversations *Conversations
	Clock         clock.PassiveClock
	// Began is when the step's time started.
	Began time.Time
	// Outputs are those of the promotion so far. Run adds the answer's.
	Outputs map[string]string
}

// Run calls the webhook until it answers pass or fail, or is out of time. A
// pause stops further calls; the verdict of one under way still counts.
func (h *Webhook) Run(ctx context.Context) (string, error) {
	timeout := time.Duration(cmp.Or(h.Step.Webhook.TimeoutSeconds, defaultWebhookSeconds)) * time.Second
	now, deadline := h.Clock.Now(), h.Began.Add(timeout)
	key := h.id()
	c := h.Conversations.open(key, timeout)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wake = h.Site.Wake

	if c.last.Result == protocol.Pass || c.last.Result == protocol.Fail || c.last.invalid {
		h.Conversations.byKey.Delete(key)
		return h.conclude(c.last)
	}
	if h.Paused != nil && !c.calling {
		return "", h.Paused
	}
	if !now.Before(deadline) {
		h.Conversations.byKey.Delete(key)
		return "", halt.Fail(ReasonWebhookTimeout, fmt.Errorf("%s gave no verdict in %s: %s", h.Step.Uses, timeout, c.state()))
	}
	if !c.calling && !now.Before(c.next) {
		call, err := h.webhookCall(ctx, key, deadline.Sub(now))
		if err != nil {
			c.last = webhookAnswer{Answer: protocol.Answer{Message: err.Error()}}
			unusable := halt.Stall(cmp.Or(halt.Misconfiguration(err), ReasonWebhookInvalid), err)
			unusable.Deadline = deadline
			return "", unusable
		}
		c.calling = true
		go c.run(context.WithoutCancel(ctx), call, h.Clock.Now)
	}
	if !c.calling && c.next.Before(deadline) {
		deadline = c.next
	}
	return "", halt.Wait(ReasonWebhookPending, fmt.Sprintf("waiting for %s: %s", h.Step.Uses, c.state()), deadline)
}

func (all *Conversations) open(key string, timeout time.Duration) *conversation {
	c, known := all.byKey.LoadOrStore(key, &conversation{})
	if !known {
		// No pass comes back to one whose promotion was aborted.
		time.AfterFunc(timeout+time.Minute, func() { all.byKey.CompareAndDelete(key, c) })
	}
	return c.(*conversation)
}

func (c *conversation) run(ctx context.Context, call *webhookCall, now func() time.Time) {
	answer := call.do(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pause = min(max(2*c.pause, minWebhookPause), maxWebhookPause)
	c.calling, c.last, c.next = false, answer, now().Add(max(c.pause, answer.retryAfter))
	c.wake()
}

func (c *conversation) state() string {
	if c.last.Result == protocol.Pending {
		return cmp.Or(c.last.Message, "it answers pending")
	}
	return cmp.Or(c.last.Message, "it has not answered")
}

// conclude acts on a final answer. Its outputs are kept whole or not at all.
func (h *Webhook) conclude(answer webhookAnswer) (string, error) {
	if answer.invalid {
		return "", halt.FailWith(ReasonWebhookInvalid, fmt.Errorf("%s: %s", h.Step.Uses, answer.Message), answer.body)
	}
	outputs, err := answer.AddTo(h.Outputs)
	if err != nil {
		return "", halt.Fail(ReasonWebhookInvalid, fmt.Errorf("%s: %w", h.Step.Uses, err))
	}
	if len(outputs) > 0 {
		h.Outputs = outputs
	}
	if answer.Result == protocol.Fail {
		return "", halt.Fail(ReasonWebhookFailed, errors.New(h.Step.Uses+" failed: "+cmp.Or(answer.Message, "it gave no reason")))
	}
	return cmp.Or(answer.Message, "passed"), nil
}
