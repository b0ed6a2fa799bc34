package tools

import (
	"path"
	"strings"
	"sync"
	"unicode/utf8"
)

// shownEscapes are those with which the text form has spelled out bytes of files that a model cannot see.
// A file goes by its last name, since calls reach it by several paths. The zero value is ready for use.
type shownEscapes struct {
	mu     sync.Mutex
	byFile map[hostFile]map[string]bool
}

type hostFile struct{ host, base string }

func (c *Call) hostFile(name string) hostFile { return hostFile{c.host.ID, path.Base(name)} }

func (s *shownEscapes) remember(file hostFile, content string) {
	if escapeOutput(content) == content {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byFile == nil {
		s.byFile = map[hostFile]map[string]bool{}
	}
	if s.byFile[file] == nil {
		s.byFile[file] = map[string]bool{}
	}
	for size := 0; content != ""; content = content[size:] {
		_, size = utf8.DecodeRuneInString(content)
		if shown := escapeOutput(content[:size]); shown != content[:size] {
			s.byFile[file][shown] = true
		}
	}
}

func (s *shownEscapes) forget(file hostFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byFile, file)
}

// refuse keeps an agent that writes back what it has read from turning such bytes into their spelling.
func (s *shownEscapes) refuse(file hostFile, content string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for escape := range s.byFile[file] {
		if strings.Contains(content, escape) {
			return ErrBadArguments.
				Errorf("%s stood for bytes of %s that cannot be shown, and would be written as text", escape, file.base).
				Next("Use host_edit, which keeps them; if that text is meant, delete the file first")
		}
	}
	return nil
}
