package approval

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxStanding is the longest that an answer can stand.
const MaxStanding = 24 * time.Hour

// AWhile is how long an answer stands that is picked from a list of choices.
const AWhile = 15 * time.Minute

// A Scope says which later calls an answer covers. They are always calls of the
// same run, to the same hosts under the same keys.
type Scope string

const (
	// Once covers no later call.
	Once Scope = ""
	// SameCall covers calls with the same [Request.Identity].
	SameCall Scope = "call"
	// SameClass covers calls of the same class, and of no other: an answer to a
	// write leaves out what is destructive. It never covers a call that sends a
	// found secret, and one under sudo only with [Answer.Sudo].
	SameClass Scope = "class"
)

// An Answer is what a person says to a request in a [Queue]. The zero value denies it.
type Answer struct {
	// Allow lets the call go ahead.
	Allow bool
	// By says who answers, for the log.
	By string
	// Reason is passed on to the agent with a denial.
	Reason string
	// Covers makes an answer that allows stand for later calls too.
	Covers Scope
	// For is how long it stands, up to [MaxStanding]. It goes with Covers.
	For time.Duration
	// Sudo makes [SameClass] cover calls under sudo or as another user. Set it only if
	// the person was told so. [Unclassed] needs it, as sudo can be typed into a shell.
	Sudo bool
}

// Scopes returns those for which an answer to r can stand.
func (r Request) Scopes() []Scope {
	if r.OnlyOnce {
		return nil
	}
	return []Scope{SameCall, SameClass}
}

// AllowFor returns the answer that allows calls like r for a time. For a class it takes in
// sudo if r may use that, so show the person what [Answer.Describe] says of it.
func (r Request) AllowFor(scope Scope, d time.Duration) Answer {
	return Answer{Allow: true, Covers: scope, For: d, Sudo: scope == SameClass && (r.Sudo || r.Class.isUnclassed())}
}

// Describe says which calls the answer covers if it is given to asked, such as "write
// calls on web, without sudo".
func (a Answer) Describe(asked Request) string {
	switch {
	case a.Covers != SameClass:
		return fmt.Sprintf("this exact %s call on %s", asked.Tool, asked.Host)
	case a.Sudo:
		return fmt.Sprintf("%s calls on %s, also under sudo or as another user", asked.Class, asked.Host)
	}
	return fmt.Sprintf("%s calls on %s, without sudo", asked.Class, asked.Host)
}

func (a Answer) check(asked Request) error {
	switch {
	case a.Covers == Once && a.For == 0 && !a.Sudo:
		return nil
	case a.Covers != SameCall && a.Covers != SameClass, !a.Allow, a.Sudo && a.Covers != SameClass:
		return ErrBadArguments.Errorf("only an answer that allows the call or its class can stand for a time, " +
			"and only the latter can take in sudo").Next("Say what it covers, or answer this call alone")
	case a.For <= 0 || a.For > MaxStanding:
		return ErrBadArguments.Errorf("an answer cannot stand for %v", a.For).Next("Give a time of up to 24h")
	case asked.OnlyOnce:
		return ErrBadArguments.Errorf("no answer to this request can stand").Next("Allow it once")
	case a.Covers == SameClass && !a.Sudo && asked.Class.isUnclassed():
		return ErrBadArguments.Errorf("a call that cannot be classed may use sudo").
			Next("Allow the class with sudo, or this call alone")
	}
	return nil
}

// A Standing is an answer that allows later calls without a question.
type Standing struct {
	// ID is that of the request to which it was given. The log names it.
	ID string `json:"id"`
	// Request is that request.
	Request
	Covers Scope `json:"covers"`
	// WithSudo is [Answer.Sudo].
	WithSudo bool      `json:"with_sudo,omitempty"`
	By       string    `json:"by,omitempty"`
	Until    time.Time `json:"until"`

	identity string
}

func newStanding(asked *waiter, answer Answer) Standing {
	return Standing{
		ID: asked.ID, Request: asked.Request, identity: asked.identity,
		Covers: answer.Covers, WithSudo: answer.Sudo, By: answer.By, Until: time.Now().Add(answer.For),
	}
}

// String is [Answer.Describe] for the answer that stands.
func (s Standing) String() string {
	return Answer{Covers: s.Covers, Sudo: s.WithSudo}.Describe(s.Request)
}

func (s Standing) decision() Decision {
	return Decision{Allowed: true, By: s.By, Standing: s.ID,
		Reason: fmt.Sprintf("allowed until %s: %s", s.Until.UTC().Format(time.RFC3339), s)}
}

func (w *waiter) coveredBy(s Standing) bool {
	if s.Covers == SameCall {
		return w.identity == s.identity
	}
	allowed := s.pinnedHosts()
	return w.Run == s.Run && w.RunKey == s.RunKey && w.Class == s.Class &&
		!w.OnlyOnce && w.Found == "" && (s.WithSudo || !w.Sudo) &&
		!slices.ContainsFunc(w.pinnedHosts(), func(host pinnedHost) bool { return !slices.Contains(allowed, host) })
}

type pinnedHost struct{ id, pin string }

func (r Request) pinnedHosts() (hosts []pinnedHost) {
	pins := r.Pin
	for id := range strings.SplitSeq(r.Host, ",") {
		host := pinnedHost{id: id}
		host.pin, pins, _ = strings.Cut(pins, ",")
		hosts = append(hosts, host)
	}
	return hosts
}

// Standing returns the answers that stand, oldest first.
func (q *Queue) Standing() []Standing {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropExpired()
	return slices.Clone(q.standing)
}

// Withdraw ends a standing answer, so that the calls it covered wait again. Those
// under way go on. It returns an [ErrNotFound] if no such answer stands.
func (q *Queue) Withdraw(id string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropExpired()
	if !q.withdraw(func(s Standing) bool { return s.ID == id }) {
		return ErrNotFound.Errorf("no answer %.40q stands; it may have run out", id).Next("List the approvals again")
	}
	return nil
}

// dropExpired goes by the wall clock too, since the monotonic one stops while a
// laptop sleeps. The caller holds q.mu.
func (q *Queue) dropExpired() {
	now := time.Now()
	q.withdraw(func(s Standing) bool { return !now.Before(s.Until) || !now.Round(0).Before(s.Until) })
}

func (q *Queue) withdraw(match func(Standing) bool) (found bool) {
	before := len(q.standing)
	if q.standing = slices.DeleteFunc(q.standing, match); len(q.standing) == before {
		return false
	}
	q.announce()
	return true
}
