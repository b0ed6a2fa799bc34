package main

import (
	"context"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// noticeLife is how long a server may take over its verdict after a banner.
const noticeLife = 5 * time.Minute

// A queuePrompter brings what a server says during a sign-in to the console and to
// "approvals watch", where there is no terminal.
type queuePrompter struct {
	life  context.Context
	queue *approval.Queue

	mu      sync.Mutex
	text    string          // of the latest notice
	showing context.Context // ends when that is taken away
	replace context.CancelFunc
}

func (p *queuePrompter) Ask(ctx context.Context, question intake.Question) (string, error) {
	return p.queue.Ask(ctx, approval.Question{Host: question.Host, Text: question.Text, Hidden: question.Hidden})
}

// Tell adds the line to the notice that is showing, since a banner comes line by line.
func (p *queuePrompter) Tell(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	const maxNotice = 16 << 10
	if p.showing != nil {
		if p.showing.Err() == nil && len(p.text) < maxNotice {
			line = p.text + "\n" + line
		}
		p.replace()
	}
	showing, end := context.WithTimeout(p.life, noticeLife)
	p.text, p.showing, p.replace = line, showing, end
	go func() {
		defer end()
		_, _ = p.queue.Ask(showing, approval.Question{Text: line, Notice: true}) // it needs no reply
	}()
}
