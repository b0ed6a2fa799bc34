package runner

import (
	"crypto"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// The failures of [Start] itself. Those of a link and of the receipt pass through.
const (
	ErrHostedRun    = fault.HostedRun
	ErrBadArguments = fault.BadArguments
	ErrUnknownHost  = fault.UnknownHost
)

// A Config describes one run. Only Answers and Dir are required.
type Config struct {
	// Manifest declares the hosts. With nil, each answer declares one.
	Manifest *manifest.Manifest
	// Answers name the servers. An optional host that has none is left out.
	Answers intake.Answers
	// Links are hosts that need no connecting, by id, such as the fakes of package
	// hosttest. They count as answers, and the run does not close them.
	Links map[string]tools.Link
	// Dir is the folder for scratch/ and receipts/. It is made if need be.
	Dir string
	// Scratch, if set, is a person's folder that takes the place of scratch/, with the
	// guards of [tools.Config.Scratch].
	Scratch string
	// Private lists files and folders that Scratch may neither hold nor lie in, beside
	// those of the answers.
	Private []string

	// Hosted says that this runner is not on the person's own computer. A
	// manifest with a target host is then refused.
	Hosted bool
	// Lazy makes every link connect at its first use. Otherwise each answer says.
	Lazy bool
	// Background has Start return before the links connect. A host that refuses
	// then fails its own calls, each of which tries again, and Warn is told.
	Background bool
	// RefusalsDir is where runs with Background note, for three minutes, that a host
	// refused a password, so that a client that starts them again and again does
	// not lock the account. A note holds nothing of the password, so remove the folder
	// when one is corrected. With "", each run tries once.
	RefusalsDir string
	// SigningKey signs the receipt. With nil it is unsigned.
	SigningKey crypto.Signer

	// Tools are all that the agent can call. Nil means [tools.All]. An answer
	// may narrow them further.
	Tools []tools.Tool
	// Middleware stands around each call, the first outermost.
	Middleware []tools.Middleware

	// Approval says which calls wait for a person. With the zero value, none does.
	Approval approval.Policy
	// AskByHost takes the place of Approval.Ask for the hosts in it.
	AskByHost map[string]approval.Classes
	// AskHostKeys puts an unknown host key to Approval's approver, at the first call
	// that needs it. It takes Background, since otherwise Start meets the key.
	AskHostKeys bool
	// Name tells runs apart where they share an approver. It may be empty.
	Name string
	// StandIns are the secrets that the agent may use and not see. Unless it is
	// nil, any other [secret:NAME] is refused.
	StandIns []tools.StandIn
	// MaskFound also masks the secrets that the run finds on its hosts. An answer
	// can ask for that too.
	MaskFound bool
	// Record says how much the receipt keeps of each call. An answer can ask for more.
	Record receipt.Level
	// Gate may refuse a call to a host. With nil, no call is refused.
	Gate tools.Gate

	// Observe, unless nil, sees each call as it is logged, and must not block.
	Observe func(receipt.Call)
	// Warn, unless nil, hears what a person should know but need not stop the
	// run, such as a password too weak to mask everywhere. Without it, the
	// receipt's notes still say so.
	Warn func(message string)
}

// Format names the run's folder, and so never its signing key.
func (c Config) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "run in "+c.Dir) }

// askByHost returns AskByHost with the classes that the answers add.
func (c Config) askByHost() map[string]approval.Classes {
	byHost := map[string]approval.Classes{}
	maps.Copy(byHost, c.AskByHost)
	for _, answer := range c.Answers {
		if answer.Ask != 0 {
			byHost[answer.ID] = c.Approval.For(answer.ID, c.AskByHost).Ask | answer.Ask
		}
	}
	return byHost
}

// allAnswers returns the answers, and a bare one for each of the links.
func (c Config) allAnswers() intake.Answers {
	answers := slices.Clone(c.Answers)
	for _, id := range slices.Sorted(maps.Keys(c.Links)) {
		answers = append(answers, intake.Answer{ID: id, Notes: []string{"The runner supplied this host's link."}})
	}
	return answers
}

// allowedTools returns the tools that the runner offers and every answer allows.
func (c Config) allowedTools() []tools.Tool {
	allowed := slices.Clone(c.Tools)
	if c.Tools == nil {
		allowed = tools.All()
	}
	if names := c.Answers.Options().Tools; names != nil {
		allowed = slices.DeleteFunc(allowed, func(t tools.Tool) bool {
			return t != nil && !slices.Contains(names, tools.Names([]tools.Tool{t})[0])
		})
	}
	return allowed
}

// answered returns the answers in the manifest's order, once config is found sound.
func (c Config) answered() (intake.Answers, error) {
	c.Answers = c.allAnswers()
	if c.Manifest == nil {
		var ids []string
		for _, answer := range c.Answers {
			ids = append(ids, answer.ID)
		}
		implied, err := manifest.FromIDs(ids...)
		if err != nil {
			return nil, err
		}
		c.Manifest = &implied
	}
	if err := c.Manifest.CheckHosted(c.Hosted); err != nil {
		return nil, err
	}
	if c.Dir == "" {
		return nil, ErrBadArguments.Errorf("the run has no folder").Next("Set Dir")
	}
	if err := c.checkNames(); err != nil {
		return nil, err
	}
	var answers intake.Answers
	for _, host := range c.Manifest.Hosts {
		before := len(answers)
		for _, answer := range c.Answers {
			if answer.ID == host.ID {
				answers = append(answers, answer)
			}
		}
		if found := len(answers) - before; found > 1 || found == 0 && host.Required {
			return nil, ErrBadArguments.Errorf("the host %s has %d answers", host.ID, found).
				Next("Name one server for it")
		}
	}
	return answers, nil
}

// checkNames refuses a misspelt host, which could leave the real one unguarded.
func (c Config) checkNames() error {
	named := slices.Sorted(maps.Keys(c.AskByHost))
	for _, answer := range c.Answers {
		named = append(named, answer.ID)
	}
	for _, standIn := range c.StandIns {
		named = append(named, standIn.Hosts...)
	}
	for _, id := range named {
		if err := manifest.CheckID(id); err != nil {
			return err
		}
		if _, declared := c.Manifest.Host(id); !declared {
			return ErrUnknownHost.Errorf("the manifest declares no target host %s", id).
				Next("Add it, or use one of [%s]", strings.Join(c.Manifest.IDs(), ", "))
		}
	}
	return nil
}

// private returns all that the agent must not reach through Scratch.
func (c Config) private() []string {
	private := slices.Clone(c.Private)
	for _, answer := range c.Answers {
		private = append(private, answer.Files...)
	}
	return private
}
