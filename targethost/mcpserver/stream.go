package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// grace is how long a session that has ended may take over its calls and answers.
const grace = 10 * time.Second

// streamKey holds, in a call's context, the context of its stream. The SDK
// passes values on to a call, but not a cancellation.
type streamKey struct{}

// Serve answers one client, a line of JSON for each message, until in ends, ctx
// ends or the server is closed. It then cancels that client's calls and waits
// up to 10 seconds for them. Each of these ends returns nil. A line that is too long or is no
// message gets an error for an answer, and the session goes on.
//
// Serve closes neither stream. A read or a write that is blocked when it returns
// keeps its goroutine until the caller closes that stream.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	conn := &stream{in: bufio.NewReaderSize(in, 64<<10), out: out, incoming: make(chan jsonrpc.Message)}
	conn.life, conn.end = context.WithCancelCause(ctx)
	served := make(chan error, 1)
	go func() { served <- s.mcp.Run(context.WithValue(ctx, streamKey{}, conn.life), conn) }()
	var err error
	select {
	case err = <-served:
	case <-conn.life.Done():
		select {
		case err = <-served:
		case <-time.After(grace): // a client that reads no more must not keep the run from closing
		}
	}
	if ctx.Err() != nil || errors.Is(context.Cause(conn.life), io.EOF) {
		return nil
	}
	return err
}

// A stream is the transport for Serve. The SDK's own ends the session at the
// first line that it cannot take.
type stream struct {
	in       *bufio.Reader
	incoming chan jsonrpc.Message
	life     context.Context
	end      context.CancelCauseFunc

	writing sync.Mutex
	out     io.Writer
}

func (s *stream) Connect(context.Context) (mcp.Connection, error) {
	go func() {
		for s.life.Err() == nil {
			if err := s.receive(); err != nil {
				s.end(err)
			}
		}
	}()
	return s, nil
}

// receive passes on or refuses one line.
func (s *stream) receive() error {
	var line frame
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) {
		var piece []byte
		piece, err = s.in.ReadSlice('\n')
		_, _ = line.Write(piece) // a frame takes everything
	}
	header := http.Header{}
	data, fits := line.message(header)
	if !fits {
		return errors.Join(err, s.refuse(jsonrpc.CodeInvalidRequest,
			"too_large: the message is too long. Send less at a time."))
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	message, malformed := jsonrpc.DecodeMessage(data)
	if malformed != nil {
		return errors.Join(err, s.refuse(jsonrpc.CodeParseError,
			"the line is not a JSON-RPC message. Send one on each line."))
	}
	if request, ok := message.(*jsonrpc.Request); ok {
		request.Extra = &mcp.RequestExtra{Header: header}
	}
	select {
	case s.incoming <- message:
	case <-s.life.Done():
	}
	return err
}

// refuse answers a line whose id is not known.
func (s *stream) refuse(code int, message string) error {
	return s.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, message))
}

func (s *stream) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-s.incoming:
		return message, nil
	case <-s.life.Done():
		return nil, context.Cause(s.life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stream) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return s.send(data)
}

func (s *stream) send(data []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.out.Write(append(data, '\n'))
	return err
}

func (s *stream) Close() error {
	s.end(nil)
	return nil
}

func (s *stream) SessionID() string { return "" }
