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
	if err := c.vouch(ctx); err != nil {
		return err
	}
	ask := c.set.asks(c.host.ID)
	if ask == 0 && c.group == nil { // spares the parse of a command
		return nil
	}
	class, err := t.classOn(ctx, c, ask)
	if err != nil || !ask.Asks(class) && !c.waitsWithGroup(class) {
		return err
	}
	request, err := t.show(ctx, c, args, class)
	if err != nil {
		return err
	}
	decision, err := c.decide(ctx, request)
	if isPending(err) {
		return err
	}
	if ask.Asks(class) {
		c.entry.Approval = &receipt.Approval{
			Class: string(class), Allowed: err == nil, Digest: c.approvedDigest, Standing: decision.Standing,
			By: c.given.String(decision.By), Reason: c.given.String(decision.Reason),
		}
		if err != nil {
			return err
		}
	}
	return c.askGate(ctx)
}

// classOn returns the call's class on its host, where the classes in ask wait.
func (t tool[A, R]) classOn(ctx context.Context, c *Call, ask approval.Classes) (approval.Class, error) {
	class := t.Effect.class(c.request)
	if class == approval.Read && len(c.request.Commands) > 0 && ask.Asks(approval.Write) {
		// Another kind of shell may take what is quoted here for a second command. That
		// matters where reads wait too, since an answer can stand for all of them.
		if posix, err := c.host.Link.HasPOSIXShell(ctx); !posix || err != nil {
			return approval.Write, err
		}
	}
	return class, nil
}

// show returns the call as a person is to see it.
func (t tool[A, R]) show(ctx context.Context, c *Call, args arguments[A], class approval.Class,
) (approval.Request, error) {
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
		return approval.Request{}, err
	}
	diff, err := t.previewDiff(ctx, c, args.Own)
	return approval.Request{
		Tool: t.Name, Class: class, Intent: c.entry.Intent, Call: string(shown), Diff: diff,
		Digest: c.approvedDigest, Found: strings.Join(c.foundIn, "; "),
		Sudo: c.request.mayUseSudo(),
	}, err
}

// mayUseSudo also looks at a command's input, which may be the script that it runs.
func (r Request) mayUseSudo() bool {
	return r.Sudo || slices.ContainsFunc(r.Commands, approval.Command.MayUseSudo) ||
		approval.Command{Line: r.input}.MayUseSudo()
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
