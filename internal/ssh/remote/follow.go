package remote

import (
	"context"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// followPause is the wait before another try at supervising a command.
const followPause = 2 * time.Second

// becomeJob has the command ride out an outage.
func (p *Process) becomeJob() {
	p.isJob.Store(true)
	p.channel.KeepAsJob()
}

// superviseLater makes the command a job when its caller says so. It has no
// watchdog of its own, so a second command does that work.
func (p *Process) superviseLater() {
	select {
	case <-p.command.SuperviseOn:
	case <-p.done:
		return
	}
	p.becomeJob()
	for !p.raw() {
		_ = p.follow(p.runner.ctx, "_hl_end") // whatever kept it from watching may pass
		select {
		case <-time.After(followPause):
		case <-p.done:
			return
		}
	}
}

// follow returns nil once the command's wrapper is gone. If the server sees the
// link end before that, it runs the step ifCutOff.
func (p *Process) follow(ctx context.Context, ifCutOff string) error {
	if closed(p.done) {
		return nil
	}
	script := p.script("watch a command", endLine(p.pid, strings.Replace(stepFollow, "GONE", ifCutOff, 1)))
	script.Kind, script.control = OwnScript, true
	follower, err := p.runner.start(ctx, script)
	if err != nil {
		return err
	}
	if p.isJob.Load() {
		follower.becomeJob()
	}
	_, err = follower.Wait()
	return err
}

// outliveChannel sees a command to its end whose channel the server has closed.
func (p *Process) outliveChannel(ctx context.Context) error {
	err := p.follow(ctx, ":")
	switch {
	case ctx.Err() != nil:
		return p.stop(ctx, interrupted(ctx))
	case err != nil:
		return errOutcomeUnknown()
	}
	return fault.Failed.
		Errorf("the server closed the command's channel, as sshd's ChannelTimeout does to a quiet one; " +
			"the command has ended since, but its later output and its status are lost").
		Next("Check whether it took effect. Run a quiet command as a background job, which keeps its channel busy")
}
