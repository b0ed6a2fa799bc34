package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/internal/budget"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// The calls under way share a budget, so that no agent can take the runner's memory.
const (
	maxCalls = 128
	minCost  = 2 * MaxArguments / maxCalls
)

// A Config is what a [Set] works with. Receipt and Dir are required.
type Config struct {
	// Hosts are the run's hosts. Each must be in Receipt under its id.
	Hosts []Host
	// Receipt records every call. The set does not close it, nor the links.
	Receipt *receipt.Recorder
	// Dir is the run's folder. The set makes scratch/ there for the agent's
	// files, and until Close keeps long output, masked, in files with no name.
	Dir string
	// Scratch, if set, is a person's folder that takes the place of scratch/. A download
	// is then a write, and leaves .git and the dot-names at the top alone.
	Scratch string
	// Private lists files and folders that Scratch may neither hold nor lie in, beside
	// the receipts and ~/.ssh. Nor may it hold the home folder.
	Private []string
	// Name tells runs apart where they share an approver. It may be empty.
	Name string
	// Tools are all that can be called. Nil means [All].
	Tools []Tool
	// Middleware stands around each call, the first outermost.
	Middleware []Middleware
	// Approval says which calls wait for a person. With the zero value, none does.
	Approval approval.Policy
	// AskByHost takes the place of Approval.Ask for the hosts in it.
	AskByHost map[string]approval.Classes
	// StandIns are the secrets that the agent may use and not see.
	StandIns []StandIn
	// MaskFound also masks the secrets that the run finds on its hosts, such as those
	// in a .env file. The agent can use their placeholders as it does stand-ins.
	MaskFound bool
	// Record says how much the receipt keeps of each call. The zero value keeps changes.
	Record receipt.Level
	// Gate may refuse a call that names a host. With nil, no call is refused.
	Gate Gate
	// Observe, unless nil, sees each call as it is logged, and must not block.
	Observe func(receipt.Call)
	// Warn, unless nil, is told of each sign-in that is too weak to mask everywhere.
	Warn func(message string)
}

// A Host is a link under the id by which the agent knows it.
type Host struct {
	ID   string
	Link Link
	// Pin, unless nil, returns the fingerprint that the link is pinned to, if any. An
	// approval holds only while that stays the same.
	Pin func() string
	// Vouch, unless nil, is called before each call. With ask it can have a person allow
	// what the link needs first, such as an unknown host key. Its error fails the call.
	Vouch func(ctx context.Context, ask func(approval.Request) (allowed bool, _ error)) error
}

// A Link is what the tools need of a host. A [*targethost.Link] is one, and so is
// the fake of package hosttest. Shells need the former.
type Link interface {
	targethost.Machine
	// Secrets returns what must be masked in all that the run's hosts give, named after id.
	Secrets(ctx context.Context, id string) ([]mask.Secret, error)
	// HasPOSIXShell reports whether a command means there what it means to sh.
	HasPOSIXShell(ctx context.Context) (bool, error)
}

// A Gate decides whether a call may go to a host. It returns [Allowed] or
// [Unlisted], or the error to refuse the call with. It is asked again after a
// wait for approval, since its answer may have changed.
type Gate func(ctx context.Context, host string) (Decision, error)

// A Decision says how a call stood with its host. It is the Network of a
// [receipt.Call], which is empty for a call that met no gate and held no stand-in.
type Decision string

// The decisions.
const (
	Allowed  Decision = "allowed"  // the gate let it through
	Unlisted Decision = "unlisted" // let through, though not on the gate's list
	Denied   Decision = "denied"   // the gate refused it
	Injected Decision = "injected" // allowed, with a stand-in's value put in
	Leak     Decision = "leak"     // refused, for a secret not bound to this host
)

// A Set is the tools of one run. It is safe for concurrent use.
type Set struct {
	config      Config
	definitions []Definition
	scratch     *scratch
	outputs     *outputs
	shells      shells
	listing     atomic.Pointer[listing]
	changes     changes
	escapes     shownEscapes
	previewing  filesys.Turns // by host
	asking      atomic.Pointer[asking]
	questions   leftQuestions
	runKey      string      // binds an approval to this set
	revertTimes revertTimes // zero means the defaults

	budget    budget.Budget
	loading   *semaphore.Weighted // held while the secrets load
	secrets   atomic.Pointer[secrets]
	finder    *mask.Finder // for receipts, and with MaskFound for the agent
	logFinder *mask.Finder // for the log's content: finder, unless that would hide the agent's text from it
	explained atomic.Bool  // the agent has been told what it can do with a found secret

	life  context.Context // ends when Close begins
	end   context.CancelFunc
	calls sync.WaitGroup
	jobs  sync.WaitGroup // goroutines that outlive their call, and end with life
	mu    sync.Mutex     // orders the start of a call against Close
	close func() error
}

// NewSet returns the tools for config's hosts. It reads no secret and sends nothing.
func NewSet(config Config) (*Set, error) {
	if config.Receipt == nil || config.Dir == "" {
		return nil, ErrBadArguments.Errorf("the tools have no receipt or no folder").Next("Set Receipt and Dir")
	}
	if config.Tools == nil {
		config.Tools = All()
	}
	s := &Set{config: config, runKey: rand.Text(), finder: mask.NewFinder(), loading: semaphore.NewWeighted(1)}
	if s.logFinder = s.finder; config.MaskFound {
		s.logFinder = mask.NewFinder()
	}
	s.SetAsk(config.Approval.Ask, config.AskByHost)
	s.budget = budget.New(maxCalls, minCost, MaxArguments)
	if err := cmp.Or(checkTools(config.Tools), s.checkStandIns(), config.Record.Check()); err != nil {
		return nil, err
	}
	s.outputs = &outputs{dir: config.Dir, hosts: len(config.Hosts), maxOnDisk: maxOnDisk}
	var err error
	if s.scratch, err = openScratch(config); err != nil {
		return nil, err
	}
	staging.Clear(config.Dir)
	s.life, s.end = context.WithCancel(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	for _, tool := range config.Tools {
		s.definitions = append(s.definitions, tool.bind(s))
	}
	return s, nil
}

// Format names the set's folder, and so never a secret.
func (s *Set) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "tools in "+s.config.Dir) }

// Definitions returns the tools, for a transport or a model.
func (s *Set) Definitions() []Definition { return slices.Clone(s.definitions) }

// HostIDs returns the ids of the hosts, in the run's order.
func (s *Set) HostIDs() []string {
	ids := make([]string, len(s.config.Hosts))
	for i, host := range s.config.Hosts {
		ids[i] = host.ID
	}
	return ids
}

// Scratch returns the absolute path of the folder of the agent's files.
func (s *Set) Scratch() string { return s.scratch.path }

// Call runs the named tool and returns its result, a JSON object. Result and
// error are both masked. A command that fails or times out is a result.
func (s *Set) Call(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, error) {
	if d := s.find(name); d != nil {
		return d.Call(ctx, arguments)
	}
	return nil, s.refuseUnknown(ctx, name)
}

// CallText is [Set.Call] with the result as plain text for a model. [Failure.Text]
// gives an error the same form.
func (s *Set) CallText(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	if d := s.find(name); d != nil {
		return d.Text(ctx, arguments)
	}
	return "", s.refuseUnknown(ctx, name)
}

// find returns the tool with this name, or nil.
func (s *Set) find(name string) *Definition {
	if i := slices.IndexFunc(s.definitions, func(d Definition) bool { return d.Name == name }); i >= 0 {
		return &s.definitions[i]
	}
	return nil
}

func (s *Set) refuseUnknown(ctx context.Context, name string) error {
	c := &Call{entry: receipt.Call{Tool: "unknown"}}
	_, err := s.serve(ctx, c, nil, func(*Call, json.RawMessage) (Handler, error) {
		return nil, ErrBadArguments.Errorf("there is no tool named %s", name).
			Next("Use one of %s", strings.Join(Names(s.config.Tools), ", "))
	})
	return err
}

// Masker returns the masker for the run's sign-ins and stand-ins. The first call of it
// or of a tool loads them, without connecting.
func (s *Set) Masker(ctx context.Context) (*mask.Masker, error) {
	loaded, err := s.loadSecrets(ctx)
	if err != nil {
		return nil, err
	}
	return loaded.masker, nil
}

// Close cancels the calls under way, ends the jobs and shells, waits for all of
// them, and removes the kept output. Later calls fail with [ErrCancelled].
func (s *Set) Close() error { return s.close() }

func (s *Set) shutDown() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.calls.Wait()
	s.jobs.Wait()
	s.outputs.discard()
	s.changes.forget()
	return s.scratch.root.Close()
}

// host returns the host with this id, or nil.
func (s *Set) host(id string) *Host {
	if i := slices.IndexFunc(s.config.Hosts, func(h Host) bool { return h.ID == id }); i >= 0 {
		return &s.config.Hosts[i]
	}
	return nil
}
