package tools

import (
	"context"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// approve waits for a person, if the call's host asks for its class.
func (t tool[A, R]) approve(ctx context.Context, c *Call, args arguments[A]) error {
	policy := c.set.policy(c.host.ID)
	if policy.Ask == 0 { // spares the parse of a command
		return nil
	}
	class := t.Effect.class(c.request)
	readsGoAhead := !policy.Ask.Asks(approval.Read) && policy.Ask.Asks(approval.Write)
	if class == approval.Read && len(c.request.Commands) > 0 && readsGoAhead {
		// Another kind of shell may take what is quoted here for a second command.
		posix, err := c.host.Link.HasPOSIXShell(ctx)
		if err != nil {
			return err
		}
		if !posix {
			class = approval.Write
		}
	}
	if !policy.Ask.Asks(class) {
		return nil
	}
	// The person sees the arguments as they were understood, not as they were
	// spelt, so that no repeated key or escape can show one call and run another.
	shown, err := encode(c.given, args)
	if err == nil && t.Digest != nil {
		decided := c.entry.Network // nothing is sent yet, whatever a trial of the upload puts in
		if c.approvedDigest, err = t.Digest(ctx, c, args.Own); err == nil {
			c.entry.Network = decided
		}
	}
	if err != nil {
		return err
	}
	diff, err := t.previewDiff(ctx, c, args.Own)
	if err != nil {
		return err
	}
	decision, err := c.decide(ctx, approval.Request{
		Run: c.set.config.Name, Host: c.host.ID, Tool: t.Name, Class: class, Diff: diff,
		Intent: c.entry.Intent, Call: string(shown), Digest: c.approvedDigest, Found: strings.Join(c.foundIn, "; "),
	})
	c.entry.Approval = &receipt.Approval{
		Class: string(class), Allowed: err == nil, Digest: c.approvedDigest,
		By: c.given.String(decision.By), Reason: c.given.String(decision.Reason),
	}
	if err != nil {
		return err
	}
	return c.askGate(ctx)
}

func (s *Set) policy(host string) approval.Policy {
	return s.config.Approval.For(host, s.config.AskByHost)
}

// class returns the highest class that the effect and the request call for.
func (e Effect) class(asked Request) approval.Class {
	classes := []approval.Class{e.ownClass(asked)}
	for _, command := range asked.Commands {
		classes = append(classes, command.Class())
	}
	if asked.AtLeast != "" {
		classes = append(classes, asked.AtLeast)
	}
	return slices.MaxFunc(classes, func(a, b approval.Class) int { return rank(a) - rank(b) })
}

func (e Effect) ownClass(asked Request) approval.Class {
	switch {
	case e == Types, e == Runs && len(asked.Commands) == 0:
		return approval.Unclassed
	case (e == Reads || e == Runs) && !asked.Sudo:
		return approval.Read
	case e == Reads, e == Runs, e == Writes:
		return approval.Write
	}
	return approval.Destructive
}

// rank puts what cannot be classed above all else.
func rank(class approval.Class) int {
	known := []approval.Class{approval.Read, approval.Write, approval.Destructive}
	if i := slices.Index(known, class); i >= 0 {
		return i
	}
	return len(known)
}
