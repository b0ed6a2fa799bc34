package approval

import (
	"context"
	"slices"
	"time"
)

// A Question is what a server asks or says during a sign-in, such as a one-time code
// or a link to open. It waits in a [Queue] beside the requests. Its reply may be a
// secret, so it is never put to an MCP client.
type Question struct {
	// ID and Asked are set by the queue.
	ID    string    `json:"id"`
	Asked time.Time `json:"asked"`
	// Host is the id of the host that it concerns, if that is known.
	Host string `json:"host,omitempty"`
	// Text may be a server's own, so show it as plain text.
	Text string `json:"text"`
	// Hidden says that the reply must not be shown as it is typed.
	Hidden bool `json:"hidden,omitempty"`
	// Notice says that it needs no reply. Any reply takes it away.
	Notice bool `json:"notice,omitempty"`
}

type openQuestion struct {
	Question
	reply chan string
}

// Ask adds the question to the queue, until it has a reply or ctx ends. It fails at
// once, with an [ErrDenied], if nobody would hear of one that needs a reply.
func (q *Queue) Ask(ctx context.Context, question Question) (string, error) {
	if !question.Notice && q.Heard != nil && !q.Heard() { // a listener may be an MCP client
		return "", ErrDenied.Errorf("the sign-in has a question, and nobody would hear of it").
			Next("Start hostlink console or hostlink approvals watch, and call again")
	}
	question.ID, question.Asked = newID(), time.Now()
	open := &openQuestion{question, make(chan string, 1)}
	q.mu.Lock()
	q.questions = append(q.questions, open)
	q.announce()
	q.mu.Unlock()
	select {
	case reply := <-open.reply:
		return reply, nil
	case <-ctx.Done():
		_ = q.Reply(question.ID, "") // it fails if a reply has just come
		return "", ctx.Err()
	}
}

// Questions returns the questions that wait, oldest first.
func (q *Queue) Questions() (questions []Question) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, open := range q.questions {
		questions = append(questions, open.Question)
	}
	return questions
}

// Reply answers a question. It returns an [ErrNotFound] if that is not waiting.
func (q *Queue) Reply(id, reply string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.questions, func(open *openQuestion) bool { return open.ID == id })
	if i < 0 {
		return ErrNotFound.Errorf("no question %.40q is waiting; it may have run out of time", id).
			Next("Wait for the next one")
	}
	q.questions[i].reply <- reply
	q.questions = slices.Delete(q.questions, i, i+1)
	q.announce()
	return nil
}
