package tools

import (
	"context"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// approve waits for a person, if the call's host asks for its class.
func (t spec[A, R]) approve(ctx context.Context, c *call, args A) error {
	policy := c.host.Approval
	if policy.Ask == 0 { // spares the parse of a command
		return nil
	}
	class := t.effect.class(c.request)
	if class == approval.Read && !policy.Ask.Asks(class) && policy.Ask.Asks(approval.Write) {
		// Another kind of shell may take what is quoted here for a second command.
		// A file tool finds out too, so that no path is tried on such a shell.
		posix, err := c.host.Link.HasPOSIXShell(ctx)
		if err != nil {
			return err
		}
		if !posix && t.effect == runs {
			class = approval.Write
		}
	}
	if !policy.Ask.Asks(class) {
		return nil
	}
	// The person sees the arguments as they were understood, not as they were
	// spelt, so that no repeated key or escape can show one call and run another.
	shown, err := encodeResult(c.masker, args)
	if err == nil && t.upload != nil {
		c.approvedDigest, err = t.upload(ctx, c, args)
	}
	if err != nil {
		return err
	}
	decision, err := policy.Decide(ctx, approval.Request{
		Run: c.set.config.Name, Host: c.host.ID, Tool: t.name, Class: class,
		Intent: c.entry.Intent, Call: string(shown), Digest: c.approvedDigest,
	})
	c.entry.Approval = &receipt.Approval{
		Class: string(class), Allowed: err == nil, Digest: c.approvedDigest,
		By: c.masker.String(decision.By), Reason: c.masker.String(decision.Reason),
	}
	if err != nil {
		return err
	}
	return c.askGate(ctx)
}

func (e effect) class(asked request) approval.Class {
	switch {
	case e == runs:
		return asked.shape.Class()
	case e == types:
		return approval.Unclassed
	case e == reads && !asked.sudo:
		return approval.Read
	case e == reads, e == writes:
		return approval.Write
	}
	return approval.Destructive
}
