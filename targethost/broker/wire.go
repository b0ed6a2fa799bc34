package broker

import (
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/signed"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const (
	messages   signed.Kind[message] = "connector-message"
	maxMessage                      = 1 << 20
	messageAge                      = 2 * time.Minute
)

// A message is all that a connector ever sends. Its signature says who sends it.
type message struct {
	Sent time.Time `json:"sent"`
	Verb verb      `json:"verb"`

	Token   string  `json:"token,omitempty"`   // enrol
	NewKey  string  `json:"new_key,omitempty"` // enrol: the new identity's fingerprint
	Target  string  `json:"target,omitempty"`  // verify
	Request string  `json:"request,omitempty"` // grant
	Report  *report `json:"report,omitempty"`  // result, probe
}

type verb string

const (
	verbEnrol  verb = "enrol"
	verbHello  verb = "hello"  // is this identity good?
	verbWork   verb = "work"   // wait for a job
	verbGrant  verb = "grant"  // its gate is waiting: sign its grant
	verbResult verb = "result" // what came of it
	verbVerify verb = "verify" // give a job that only verifies a gate
	verbProbe  verb = "probe"  // what came of that
)

// A job is a gate to visit. For a request, the grant comes in a second job.
type job struct {
	Request string `json:"request,omitempty"`
	Target  string `json:"target"`
	HostKey string `json:"host_key,omitempty"` // the confirmed fingerprint; empty for a verification
	GrantID string `json:"grant_id,omitempty"`
	Grant   string `json:"grant,omitempty"`
}

// A report is what came of a job.
type report struct {
	Request string     `json:"request,omitempty"`
	Target  string     `json:"target"`
	GrantID string     `json:"grant_id"`           // empty if the job failed before it had one
	Failure fault.Code `json:"failure,omitempty"`  // never its words
	HostKey string     `json:"host_key,omitempty"` // the fingerprint that was met

	Output     []byte   `json:"output,omitempty"` // with the sign-in masked
	Names      [][2]int `json:"names,omitempty"`  // where Output names the server or the account
	ExitStatus int      `json:"exit_status"`
	Truncated  bool     `json:"truncated"`
	TimedOut   bool     `json:"timed_out"`
}

// A reply is the broker's answer to a message.
type reply struct {
	Job    *job   `json:"job,omitempty"`
	State  string `json:"state,omitempty"`     // probe: the target's
	Number uint64 `json:"authority,omitempty"` // probe: its authority's
	*tools.Failure
}

// ServeConnector is the handler at the URL that connectors are given. It needs no
// guard, since it checks each message's signature. A call can last 25 seconds.
func (b *Broker) ServeConnector(w http.ResponseWriter, r *http.Request) {
	answer, err := b.receive(r)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		answer = reply{Failure: new(tools.FailureOf(err))}
		if answer.Code == ErrControl.Code() {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	}
	_ = json.NewEncoder(w).Encode(answer) // a connector that has gone cannot be told
}

func (b *Broker) receive(r *http.Request) (reply, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxMessage))
	if err != nil {
		return reply{}, ErrConnectorRefused.Errorf("the message was cut short").Next("Send it again")
	}
	m, signer, err := messages.Open(string(body))
	if err != nil {
		return reply{}, err
	}
	if time.Since(m.Sent).Abs() > messageAge {
		return reply{}, ErrConnectorRefused.Errorf("the connector's clock and the gateway's differ by minutes").Next("Set them right")
	}
	if m.Verb == verbEnrol {
		return reply{}, b.enrol(m.Token, m.NewKey, signer)
	}
	caller, name, err := b.identify(signer)
	if err != nil {
		return reply{}, err
	}
	v := visit{broker: b, caller: caller, connector: name, key: signer}
	switch {
	case m.Verb == verbHello:
		return v.run(b.view, func(*ledger) (reply, error) { return reply{}, nil })
	case m.Verb == verbWork:
		return v.work(r.Context())
	case m.Verb == verbGrant:
		return v.grant(m.Request)
	case m.Verb == verbVerify:
		return v.verify(m.Target)
	case m.Verb == verbResult && m.Report != nil:
		return v.result(r.Context(), m.Report)
	case m.Verb == verbProbe && m.Report != nil:
		return v.probe(m.Report)
	}
	return reply{}, ErrBadArguments.Errorf("the message asks for nothing that the broker knows").Next("Use one release of hostlink on both sides")
}
