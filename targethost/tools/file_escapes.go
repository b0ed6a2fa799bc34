package tools

import (
	"path"
	"strings"
	"unicode/utf8"
)

// A hostFile is a file as a call names it.
type hostFile struct{ host, path string }

// rememberEscape notes how the text form spells out the first of a file's bytes that a model cannot see.
func (c *Call) rememberEscape(name, content string) {
	if !c.text {
		return
	}
	shown := escapeOutput(content)
	if shown == content {
		return
	}
	at := 0
	for content[at] == shown[at] {
		at++
	}
	_, size := utf8.DecodeRuneInString(content[at:])
	c.set.escapes.Store(hostFile{c.host.ID, path.Clean(name)}, escapeOutput(content[at:at+size]))
}

// refuseEscape keeps an agent that writes back what it has read from turning such bytes into their spelling.
func (c *Call) refuseEscape(name, content string) error {
	shown, _ := c.set.escapes.Load(hostFile{c.host.ID, path.Clean(name)})
	if escape, ok := shown.(string); ok && strings.Contains(content, escape) {
		return ErrBadArguments.
			Errorf("%s stood for bytes of %s that cannot be shown, and would be written as it is spelled", escape, name).
			Next("Use host_edit, which keeps them")
	}
	return nil
}
