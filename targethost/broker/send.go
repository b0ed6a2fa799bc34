package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/cleartext"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// deliver sends a message that is safe to repeat until the broker takes or
// refuses it, or ctx ends.
func (c Connector) deliver(ctx context.Context, m message) (reply, error) {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, retryAfter) {
		answer, err := c.send(ctx, m)
		if err == nil || !mayPass(err) {
			return answer, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return answer, err
		}
	}
}

// mayPass tells a gateway that is away, restarting or short of disk from one that refuses.
func mayPass(err error) bool {
	code := codeOf(err)
	return code == fault.Unreachable || code == fault.Cancelled || code == ErrControl
}

// send signs a message with the connector's identity and returns the reply.
func (c Connector) send(ctx context.Context, m message) (reply, error) {
	id, err := readIdentity(c.IdentityFile)
	if err != nil {
		return reply{}, err
	}
	if id.Seed == nil {
		return reply{}, ErrConnectorRefused.Errorf("%s holds no identity", c.IdentityFile).Next("Enrol the connector first")
	}
	return c.sendAs(ctx, id.Seed, m)
}

func (c Connector) sendAs(ctx context.Context, seed []byte, m message) (reply, error) {
	if err := checkURL(c.URL); err != nil {
		return reply{}, err
	}
	key, err := keyFromSeed(seed)
	if err != nil {
		return reply{}, err
	}
	m.Sent = time.Now().UTC()
	document, err := messages.Sign(key, m)
	if err != nil {
		return reply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, longPoll+15*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, strings.NewReader(document))
	if err != nil {
		return reply{}, err
	}
	client := *cmp.Or(c.Client, &http.Client{})
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return reply{}, fault.Unreachable.Errorf("cannot reach the gateway: %w", err).Next("Check its address and that it runs")
	}
	defer response.Body.Close()
	var answer reply
	err = json.NewDecoder(io.LimitReader(response.Body, maxMessage)).Decode(&answer)
	switch {
	case err == nil && answer.Failure != nil:
		return reply{}, fault.Code(visible.Line(answer.Code)).Errorf("%s", answer.Message)
	case err != nil || response.StatusCode != http.StatusOK:
		return reply{}, fault.Unreachable.Errorf("what answered with status %d is no gateway", response.StatusCode).Next("Check its address")
	}
	return answer, nil
}

// checkURL keeps tokens and transcripts from crossing a network in the clear.
func checkURL(text string) error {
	if u, err := url.Parse(text); err == nil && cleartext.Safe(u) {
		return nil
	}
	return ErrBadArguments.Errorf("the gateway's address is neither https nor on this computer").Next("Give an https URL")
}
