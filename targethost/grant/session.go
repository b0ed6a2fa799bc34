package grant

import (
	"context"
	"encoding/json"
	"io"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const replyVersion = 1

// A reply is the one line of JSON that a session with a gate prints.
type reply struct {
	Version int     `json:"hostlink_gate"`
	Answer  *Answer `json:"answer,omitempty"`
	Code    string  `json:"code,omitempty"`
	Message string  `json:"message,omitempty"`
}

// Serve answers one SSH session, whose client asked for command (which sshd puts
// in SSH_ORIGINAL_COMMAND). Any command but [Command] is refused. It reads a
// grant up to the end of in, a wait that the caller must bound, writes the answer
// or the refusal to out, for [ParseAnswer], and returns the refusal.
func (g Gate) Serve(ctx context.Context, command string, in io.Reader, out io.Writer) error {
	answer, err := g.serve(ctx, command, in)
	said := reply{Version: replyVersion, Answer: &answer}
	if err != nil {
		refusal := fault.From(err)
		said = reply{Version: replyVersion, Code: refusal.Code(), Message: refusal.Message()}
	}
	if err := json.NewEncoder(out).Encode(said); err != nil {
		return err
	}
	return err
}

func (g Gate) serve(ctx context.Context, command string, in io.Reader) (Answer, error) {
	if command != Command {
		return Answer{}, ErrRefused.Errorf("this account takes grants and runs nothing else").
			Next("Make a request through the broker")
	}
	document, err := io.ReadAll(io.LimitReader(in, MaxSize+1))
	if err != nil {
		return Answer{}, err
	}
	return g.Run(ctx, string(document))
}

// ParseAnswer returns the answer, or the refusal, that [Gate.Serve] wrote.
func ParseAnswer(output []byte) (Answer, error) {
	var said reply
	err := json.Unmarshal(output, &said)
	if err := fault.CheckVersion("the gate's answer", said.Version, replyVersion); err != nil {
		return Answer{}, err
	}
	switch {
	case err != nil || said.Version != replyVersion || (said.Answer == nil) == (said.Code == ""):
		return Answer{}, ErrControl.Errorf("what answered is not a gate").
			Next("Make the gate the account's forced command, and check that its shell prints nothing")
	case said.Answer == nil:
		return Answer{}, fault.Code(said.Code).Errorf("%s", said.Message)
	}
	return *said.Answer, nil
}
