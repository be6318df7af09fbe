package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/hook/protocol"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

const (
	maxWebhookAnswer  = 1 << 20
	maxWebhookMessage = 1024
)

type webhookRequest struct {
	Bundle       webhookBundle     `json:"bundle"`
	Environment  string            `json:"environment"`
	Inputs       map[string]any    `json:"inputs"`
	OutputsSoFar map[string]string `json:"outputs_so_far"`
}

type webhookBundle struct {
	v1alpha1.BundleSpec
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Version   string `json:"version"`
}

// webhookAnswer is how a call ended. With no Result, Message says why; then
// another call may help unless invalid is set.
type webhookAnswer struct {
	protocol.Answer
	invalid    bool
	retryAfter time.Duration
	// body is the start of an invalid answer, which was not written for people to be sent.
	body string
}

func (c *webhookCall) invalidAnswer(message string, body []byte) webhookAnswer {
	return webhookAnswer{Answer: protocol.Answer{Message: message}, invalid: true, body: condition.Clip(protocol.Printable(c.redact(string(body))), maxWebhookMessage)}
}

// webhookCall shares nothing with the pass that prepared it.
type webhookCall struct {
	client  *http.Client
	request *http.Request
	// credential is kept out of whatever the service echoes.
	credential string
}

func (h *Webhook) webhookCall(ctx context.Context, key string, timeout time.Duration) (*webhookCall, error) {
	body, err := h.webhookBody()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.Step.Webhook.URL, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("webhook.url: %w", withoutURL(err))
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", key)
	request.Close = true

	call := &webhookCall{request: request}
	limits := outbound.Limits{Timeout: timeout, MaxBytes: maxWebhookAnswer}
	if ref := h.Step.Webhook.SecretRef; ref != nil {
		data, err := h.Site.Secrets.Data(ctx, h.Site.Pipeline, ref.Name)
		if err != nil {
			return nil, fmt.Errorf("webhook.secretRef: %w", err)
		}
		if limits.CA = data["ca.crt"]; !call.authorize(data) && len(limits.CA) == 0 {
			return nil, fmt.Errorf("webhook.secretRef: Secret %q has no key Authorization, token or ca.crt", ref.Name)
		}
	}
	if call.client, err = h.Site.Outbound.Client(limits); err != nil {
		return nil, fmt.Errorf("webhook.secretRef: %w", err)
	}
	// A redirect would turn the POST into a GET, or take the release elsewhere.
	call.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return call, nil
}

func (h *Webhook) webhookBody() ([]byte, error) {
	inputs, err := protocol.Inputs(h.Step)
	if err != nil {
		return nil, err
	}
	body := webhookRequest{
		Bundle:      webhookBundle{BundleSpec: h.Bundle.Spec, Name: h.Bundle.Name, Namespace: h.Bundle.Namespace, Version: h.Bundle.Spec.Version()},
		Environment: h.Site.Env.Name, Inputs: inputs, OutputsSoFar: h.Outputs,
	}
	if body.OutputsSoFar == nil {
		body.OutputsSoFar = map[string]string{}
	}
	return json.Marshal(body)
}

// authorize reports whether a Secret holds a credential.
func (c *webhookCall) authorize(data map[string][]byte) bool {
	header := strings.TrimSpace(string(data["Authorization"]))
	if token := strings.TrimSpace(string(data["token"])); header == "" && token != "" {
		header = "Bearer " + token
	}
	if header != "" {
		c.request.Header.Set("Authorization", header)
		c.credential = header[strings.LastIndexByte(header, ' ')+1:]
	}
	return header != ""
}

func (c *webhookCall) do(ctx context.Context) webhookAnswer {
	answer := c.exchange(ctx)
	answer.Message = condition.Clip(protocol.Printable(c.redact(answer.Message)), maxWebhookMessage)
	return answer
}

func (c *webhookCall) exchange(ctx context.Context) webhookAnswer {
	response, err := c.client.Do(c.request.WithContext(ctx))
	if err != nil {
		return failedCall(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)

	var answer webhookAnswer
	status := fmt.Sprintf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch code := response.StatusCode; {
	case code >= 500, code == http.StatusRequestTimeout, code == http.StatusTooManyRequests:
		answer.Message = status
	case code >= 300:
		return c.invalidAnswer(status, body)
	case err != nil:
		return failedCall(err)
	default:
		if answer.Answer, err = protocol.Parse(body, c.redact); err != nil {
			return c.invalidAnswer(err.Error(), body)
		}
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
		answer.retryAfter = time.Duration(seconds) * time.Second
	}
	return answer
}

func (c *webhookCall) redact(text string) string {
	if c.credential == "" {
		return text
	}
	return strings.ReplaceAll(text, c.credential, "[redacted]")
}

func failedCall(err error) webhookAnswer {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return webhookAnswer{Answer: protocol.Answer{Message: "it has not answered"}}
	}
	final := halt.Has[*outbound.RefusedError](err) || errors.Is(err, outbound.ErrTooLarge)
	// Go's own text has ports and times that differ with each call, and quotes an answer that is not HTTP.
	return webhookAnswer{Answer: protocol.Answer{Message: "the call failed: " + outbound.CallFailed("the service", err).Message}, invalid: final}
}

// withoutURL drops the address from an error, since it may hold a token.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
