package connector

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// maxAnswer has room for the largest output in base64.
const maxAnswer = 128 << 10

// carry takes a job's grant to its gate. It returns the report for the broker in
// any case, the number of the authority that the gate holds, and the whole error.
func (c Connector) carry(ctx context.Context, j relay.Job) (*relay.Report, uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, grant.Lifetime)
	defer cancel()
	rep := &relay.Report{Request: j.Request, Target: j.Target, GrantID: j.GrantID}
	link, err := c.connect(ctx, j)
	if err != nil {
		rep.Failure = fault.Unreachable
		if code := fault.CodeOf(err); code == fault.HostKeyChanged || code == fault.HostKeyRevoked {
			rep.Failure = fault.HostKeyChanged
		}
		return rep, 0, err
	}
	defer link.Close()
	authority, err := c.present(ctx, link, j, rep)
	if err != nil {
		// The server chose the code, and may claim only what a gate can know.
		rep.Failure = fault.CodeOf(err)
		if !slices.Contains([]fault.Code{fault.Unreachable, grant.ErrUnsupported, grant.ErrExpired, grant.ErrPolicy,
			grant.ErrAuthority}, rep.Failure) {
			rep.Failure = observe.ErrControl
		}
	}
	return rep, authority, err
}

// connect opens a link for one job, so each grant meets a host key check of its own.
func (c Connector) connect(ctx context.Context, j relay.Job) (*targethost.Link, error) {
	config, ok := c.Targets[j.Target]
	if outdated := !ok || cmp.Or(config.HostKeys.Pin, j.HostKey) != j.HostKey; outdated && c.Reload != nil {
		targets, err := c.Reload(ctx)
		if err != nil {
			return nil, err
		}
		config, ok = targets[j.Target]
	}
	if !ok {
		return nil, observe.ErrNotFound.Errorf("the connector has no target %q", j.Target).
			Next("Add it to the connector's targets")
	}
	config.Lazy, config.HostKeys.Ask = false, nil
	config.HostKeys.Pin = cmp.Or(config.HostKeys.Pin, j.HostKey)
	link, err := targethost.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if met := link.Info().HostKey.Fingerprint; j.HostKey != "" && met != j.HostKey {
		_ = link.Close() // the key is the failure to report
		return nil, fault.HostKeyChanged.Errorf("the server has the host key %s, and %s was confirmed", met, j.HostKey).
			Next("Check the server, run the doctor, and have an owner confirm the key")
	}
	return link, nil
}

// present starts the gate, gives it the grant, and completes rep with its answer.
func (c Connector) present(
	ctx context.Context, link *targethost.Link, j relay.Job, rep *relay.Report,
) (authority uint64, err error) {
	secrets, err := link.Secrets(ctx, "target")
	if err != nil {
		return 0, err
	}
	var output boundedBuffer
	var feeding sync.WaitGroup
	defer feeding.Wait()
	stdin, feed := io.Pipe()
	defer stdin.Close()
	gate, err := link.Start(ctx, targethost.Command{Line: grant.Command, Raw: true, Stdin: stdin, Stdout: &output})
	if err != nil {
		return 0, errNoAnswer(err)
	}
	if j.Grant == "" {
		issued, err := c.deliver(ctx, relay.Message{Verb: relay.Grant, Request: j.Request})
		if err != nil || issued.Job == nil {
			_ = feed.Close()   // it never fails
			_, _ = gate.Wait() // which can only refuse an empty input
			return 0, cmp.Or(err, errNoGrant())
		}
		j.Grant, rep.GrantID = issued.Job.Grant, issued.Job.GrantID
	}
	feeding.Go(func() { // until the gate has read it, or stdin is closed
		_, err := io.WriteString(feed, j.Grant+"\n")
		feed.CloseWithError(err)
	})
	if _, err := gate.Wait(); err != nil {
		return 0, errNoAnswer(err)
	}
	answer, err := grant.ParseAnswer(output.data.Bytes())
	if err != nil {
		return 0, err
	}
	if answer.Grant != rep.GrantID {
		return 0, observe.ErrControl.Errorf("the gate answered another grant").Next("Check the server")
	}
	info := link.Info()
	rep.HostKey = info.HostKey.Fingerprint
	rep.Output = mask.New(secrets...).Bytes(answer.Output)
	rep.Names = findNames(rep.Output, namesOf(info, answer.Hostname))
	rep.ExitStatus, rep.Truncated, rep.TimedOut = answer.ExitStatus, answer.Truncated, answer.TimedOut
	return answer.Authority, nil
}

func errNoAnswer(cause error) error {
	return fault.Unreachable.Errorf("the gate gave no whole answer: %s", fault.From(cause).Message())
}

func errNoGrant() error {
	return observe.ErrControl.Errorf("the gateway gave no grant").Next("Check the gateway's address")
}

type boundedBuffer struct{ data bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxAnswer {
		return 0, fault.TooLarge.Errorf("the server sent more than any gate does")
	}
	return b.data.Write(p)
}
