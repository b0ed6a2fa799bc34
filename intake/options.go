package intake

import (
	"slices"

	"github.com/hostlink-sdk/hostlink/receipt"
)

// Options are what a person says of a whole run, beside its hosts. They travel in
// each [Answer], so a schedule and a handoff keep whatever is added here.
type Options struct {
	// MaskFound is --mask-found: the servers' own secrets are masked too.
	MaskFound bool `json:"mask_found,omitempty"`
	// Record is --record: how much the receipt keeps of each call.
	Record receipt.Level `json:"record,omitempty"`
	// Tools is --tools, as the names of all the tools that the agent may call. Nil
	// means no limit.
	Tools []string `json:"tools,omitzero"`
}

// and returns the stricter of each option, so that nothing can undo what was asked for.
func (o Options) and(other Options) Options {
	o.MaskFound = o.MaskFound || other.MaskFound
	o.Record = o.Record.Max(other.Record)
	if o.Tools == nil {
		o.Tools = other.Tools
	} else if other.Tools != nil {
		o.Tools = slices.DeleteFunc(slices.Clone(o.Tools), func(name string) bool {
			return !slices.Contains(other.Tools, name)
		})
	}
	return o
}

// Options returns those of a run with these answers: the strictest that any has.
func (a Answers) Options() (all Options) {
	for _, answer := range a {
		all = all.and(answer.Options)
	}
	return all
}
