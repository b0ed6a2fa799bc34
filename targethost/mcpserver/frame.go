package mcpserver

import (
	"encoding/json"

	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const (
	// maxEnvelope bounds all of a message but its arguments.
	maxEnvelope = 64 << 10
	maxFrame    = tools.MaxArguments + maxEnvelope
	// dropped stands in a message for arguments that were too large to keep.
	dropped = `{"hostlink/too_large":true}`
)

// restore gives dropped arguments back their one property, their size, so that
// the tool refuses and logs the call as it does any other. The pages of the
// slice are never touched.
func restore(arguments json.RawMessage) json.RawMessage {
	if string(arguments) == dropped {
		return make(json.RawMessage, tools.MaxArguments+1)
	}
	return arguments
}

// A frame collects one message in bounded memory. Past maxFrame it keeps the
// envelope alone, so that the request can still be answered by its id, which
// some clients write last.
type frame struct {
	data     []byte
	envelope *envelope // nil while the message fits
}

func (f *frame) Write(p []byte) (int, error) {
	if f.envelope == nil && len(f.data)+len(p) > maxFrame {
		f.envelope = &envelope{}
		f.envelope.scan(f.data)
		f.data = nil
	}
	if f.envelope != nil {
		f.envelope.scan(p)
	} else {
		f.data = append(f.data, p...)
	}
	return len(p), nil
}

// message returns what was kept, or false if even the envelope is too large.
func (f *frame) message() ([]byte, bool) {
	if f.envelope == nil {
		return f.data, true
	}
	return f.envelope.kept, len(f.envelope.kept) <= maxEnvelope
}

// An envelope copies a message, with dropped in place of the object under
// params.arguments. It judges nothing: the copy is parsed like any message.
type envelope struct {
	kept              []byte
	depth             int
	keyStart, keyEnd  int // the last string in kept, with its quotes
	inString, escaped bool
	dropping          bool
}

const paramsDepth = 2

func (e *envelope) scan(p []byte) {
	for _, b := range p {
		if len(e.kept) > maxEnvelope {
			return
		}
		if !e.dropping {
			e.kept = append(e.kept, b)
		}
		switch {
		case e.escaped:
			e.escaped = false
		case e.inString && b == '\\':
			e.escaped = true
		case b == '"':
			e.quote()
		case e.inString:
		case b == '{' || b == '[':
			e.open()
		case b == '}' || b == ']':
			e.depth--
			e.dropping = e.dropping && e.depth > paramsDepth
		}
	}
}

func (e *envelope) quote() {
	e.inString = !e.inString
	if e.inString {
		e.keyStart = len(e.kept) - 1
	}
	e.keyEnd = len(e.kept)
}

func (e *envelope) open() {
	if e.depth == paramsDepth && string(e.kept[e.keyStart:e.keyEnd]) == `"arguments"` {
		e.kept, e.dropping = append(e.kept[:len(e.kept)-1], dropped...), true
	}
	e.depth++
}
