package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// The SDK copies a message many times over as it decodes it, which makes hundreds
// of MiB of the largest. So large arguments pass it by, in a header of the request.
// A plain limit would not do: up to it the copies remain, and past it the call could
// be neither logged nor answered by its id.
const (
	// maxEnvelope bounds all of a message but its arguments.
	maxEnvelope = 64 << 10
	// pieceSize is about that of the header's values. A single one that grew would be copied many times.
	pieceSize = 64 << 10
	// lifted stands in a message for arguments that are in liftedHeader.
	lifted       = `{"hostlink/lifted":true}`
	liftedHeader = "lifted arguments" // no header on the wire has a space in its name
)

// takeArguments returns a call's arguments, wherever they have travelled, and
// leaves no large copy of them in the request.
func takeArguments(request *mcp.CallToolRequest) json.RawMessage {
	if string(request.Params.Arguments) == lifted && request.Extra != nil && request.Extra.Header[liftedHeader] != nil {
		pieces := request.Extra.Header[liftedHeader]
		defer clear(pieces)
		size := 0
		for _, piece := range pieces {
			size += len(piece)
		}
		arguments := make(json.RawMessage, 0, size)
		for _, piece := range pieces {
			arguments = append(arguments, piece...)
		}
		return arguments
	}
	return request.Params.Arguments
}

// A frame collects one message in bounded memory. However large it is, it can
// still be answered by its id, which some clients write last.
type frame struct {
	data     []byte
	envelope *envelope // nil while the message is small
}

func (f *frame) Write(p []byte) (int, error) {
	if f.envelope == nil && len(f.data)+len(p) > maxEnvelope {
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

// message returns what the SDK is to decode, and puts into header what it is not.
// It returns false if even the envelope is too large.
func (f *frame) message(header http.Header) ([]byte, bool) {
	if f.envelope == nil {
		return f.data, true
	}
	header[liftedHeader] = append(f.envelope.pieces, string(f.envelope.piece))
	return f.envelope.kept, len(f.envelope.kept) <= maxEnvelope
}

// An envelope copies a message, with lifted in place of the object under
// params.arguments. It judges nothing: the copy is parsed like any message, and
// the arguments by their tool.
type envelope struct {
	kept              []byte
	pieces            []string // of the arguments
	piece             []byte   // the next one
	size              int      // of them all
	depth             int
	keyStart, keyEnd  int // the last string in kept, with its quotes
	inString, escaped bool
	lifting           bool
}

const paramsDepth = 2

func (e *envelope) scan(p []byte) {
	for len(p) > 0 && len(e.kept) <= maxEnvelope {
		size := 1 // of which only the last byte can mean something
		if e.inString && !e.escaped {
			size = cmp.Or(bytes.IndexAny(p, `"\`)+1, len(p))
		}
		if e.lifting {
			e.lift(p[:size])
		} else {
			e.kept = append(e.kept, p[:size]...)
		}
		b := p[size-1]
		p = p[size:]
		switch {
		case e.escaped:
			e.escaped = false
		case e.inString && b == '\\':
			e.escaped = true
		case b == '"':
			e.quote()
		case e.inString:
		case b == '{' || b == '[':
			e.open(b)
		case b == '}' || b == ']':
			e.depth--
			e.lifting = e.lifting && e.depth > paramsDepth
		}
	}
}

// lift stops just past the limit, so that the tool refuses and logs such a call as
// it does any other.
func (e *envelope) lift(p []byte) {
	if e.size > tools.MaxArguments {
		return
	}
	e.size += len(p)
	if e.piece = append(e.piece, p...); len(e.piece) >= pieceSize {
		e.pieces, e.piece = append(e.pieces, string(e.piece)), e.piece[:0]
	}
}

func (e *envelope) quote() {
	e.inString = !e.inString
	if e.inString {
		e.keyStart = len(e.kept) - 1
	}
	e.keyEnd = len(e.kept)
}

func (e *envelope) open(bracket byte) {
	if e.depth == paramsDepth && string(e.kept[e.keyStart:e.keyEnd]) == `"arguments"` {
		e.kept, e.lifting = append(e.kept[:len(e.kept)-1], lifted...), true
		e.lift([]byte{bracket})
	}
	e.depth++
}
