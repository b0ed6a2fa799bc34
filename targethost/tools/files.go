package tools

import (
	"strconv"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// The failures of the file tools, beside those of [hostfs.Files].
const (
	ErrMaskedContent = fault.MaskedContent // the call would damage or uncover a secret
	ErrNoMatch       = fault.NoMatch       // an edit's old text does not occur just once
)

func fileTools() []Tool {
	return []Tool{
		readTool(), writeTool(), editTool(), listTool(), moveTool(), deleteTool(), putTool(), getTool(), undoTool(),
	}
}

// target is the arguments that name a file on the server.
type target struct {
	Path string `json:"path" tool:"base64,short"`
	Sudo bool   `json:"sudo,omitempty"`
}

func (t target) request(detail string) Request {
	return Request{Path: t.Path, Sudo: t.Sudo, Detail: detail}
}

func (c *Call) files() hostfs.Files {
	files := c.host.Link.Files().StageAs(c.entry.Staged)
	if c.request.Sudo {
		return files.Sudo()
	}
	return files
}

func word(present bool, text string) string {
	if present {
		return text
	}
	return ""
}

func countOf(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}
