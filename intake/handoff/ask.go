package handoff

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"path/filepath"
	"sync"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// socketName is where the link asks a person. It lies beside the answers, so whoever
// could reach it could have read the sign-in. It carries questions one way only: nothing
// on the link's side can answer.
const socketName = "ask.sock"

// A handedHost is an answer with the classes of call that wait.
type handedHost struct {
	handedAnswer
	Ask approval.Classes `json:"ask,omitempty"`
}

// Serve puts what the link's [Approver] asks to approver, until the folder is closed.
// Call it once. It does nothing unless an answer has classes in Ask.
func (f *Folder) Serve(approver approval.Approver) {
	if f.socket == nil {
		return
	}
	policy, runKey := approval.Policy{Ask: approval.AskAll, Approver: approver}, rand.Text()
	f.serving.Go(func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		for {
			conn, err := f.socket.Accept()
			if err != nil {
				return
			}
			f.serving.Go(func() { decide(ctx, conn, policy, runKey) })
		}
	})
}

// decide answers one request, which the link withdraws by closing the connection.
func decide(ctx context.Context, conn net.Conn, policy approval.Policy, runKey string) {
	var reader sync.WaitGroup
	defer reader.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	request := approval.Request{RunKey: runKey}
	in := json.NewDecoder(conn)
	if in.Decode(&request) != nil {
		return
	}
	reader.Go(func() {
		defer cancel()
		in.More()
	})
	decision, _ := policy.Decide(ctx, request) // the decision says as much as the error
	_ = json.NewEncoder(conn).Encode(decision) // without it, the link denies the call
}

// Approver returns the approver for a link whose answers came from the folder dir. It
// asks on the person's side, through [Folder.Serve].
func Approver(dir string) approval.Approver {
	return approval.ApproverFunc(func(ctx context.Context, request approval.Request) (approval.Decision, error) {
		var decision approval.Decision
		conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, socketName))
		if err != nil {
			return decision, err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if err := json.NewEncoder(conn).Encode(request); err != nil {
			return decision, err
		}
		err = json.NewDecoder(conn).Decode(&decision)
		return decision, err
	})
}
