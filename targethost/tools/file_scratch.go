package tools

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const protectionRule = "In this folder a download makes no symbolic link, " +
	"and leaves .git and the dot-names at the top alone"

// A scratch is the local folder of host_put and host_get.
type scratch struct {
	root *os.Root // confines a copy, links and all
	path string   // absolute
	// isPersons says that it is not the run's own, but holds a person's files.
	isPersons bool
}

func openScratch(config Config) (*scratch, error) {
	path, err := filepath.Abs(cmp.Or(config.Scratch, filepath.Join(config.Dir, "scratch")))
	s := &scratch{path: path, isPersons: config.Scratch != ""}
	if err := config.CheckScratch(); err != nil {
		return nil, err
	}
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err == nil {
		s.root, err = os.OpenRoot(path)
	}
	if err != nil {
		return nil, ErrFailed.Errorf("the scratch folder cannot be used: %w", err).
			Next("Choose one that you can write to")
	}
	return s, nil
}

// CheckScratch refuses a Scratch through which the agent could reach what it must not.
// [NewSet] does so too; this needs only Dir, Scratch and Private, and so no connection.
func (c Config) CheckScratch() error {
	path, err := filepath.Abs(c.Scratch)
	if err != nil || c.Scratch == "" {
		return err
	}
	refuse := func(relation, other string) error {
		return ErrBadArguments.Errorf("%s cannot be the scratch folder: it %s %s, which the agent must not reach",
			path, relation, other).Next("Choose a folder of the project, and keep that apart from it").
			Suggest(hostlink.SetScratch, "")
	}
	private := append([]string{filepath.Join(c.Dir, "receipts")}, c.Private...)
	if home, err := os.UserHomeDir(); err == nil {
		if holds(path, home) {
			return refuse("holds the home folder,", home)
		}
		private = append(private, filepath.Join(home, ".ssh"))
	}
	for _, other := range private {
		switch {
		case other == "":
		case holds(path, other):
			return refuse("holds", other)
		case holds(other, path):
			return refuse("lies in", other)
		}
	}
	if resolved, _ := resolve(path); slices.ContainsFunc(splitPath(resolved), isGit) {
		return refuse("lies in", ".git")
	}
	return nil
}

// holds reports whether path is folder or lies below it, as it is written or as its
// links lead. Either may not exist yet.
func holds(folder, path string) bool {
	folder, _ = resolve(folder)
	info, _ := os.Stat(folder)
	written, _ := filepath.Abs(path)
	resolved, _ := resolve(path)
	for _, at := range []string{written, resolved} {
		for below := ""; at != below; at, below = filepath.Dir(at), at {
			if other, err := os.Stat(at); at == folder || err == nil && info != nil && os.SameFile(info, other) {
				return true
			}
		}
	}
	return false
}

// resolve returns path as an absolute one, with the links followed in the part that
// exists. It is not sure if one of them leads nowhere.
func resolve(path string) (_ string, sure bool) {
	path, err := filepath.Abs(path)
	sure = err == nil
	for at, rest := path, ""; ; at, rest = filepath.Dir(at), filepath.Join(filepath.Base(at), rest) {
		if resolved, err := filepath.EvalSymlinks(at); err == nil {
			return filepath.Join(resolved, rest), sure
		}
		if _, err := os.Lstat(at); err == nil {
			sure = false
		}
		if at == filepath.Dir(at) {
			return path, false
		}
	}
}

func splitPath(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }

// isGit knows the spellings that Windows and macOS take for .git too.
func isGit(name string) bool {
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(name, ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}

// protection returns what keeps a download from the places in a person's folder where
// hooks and clients' settings lie, or nil for the run's own. A new link could lead a
// later download there, or one that runs meanwhile.
func (s *scratch) protection() func(string, fs.FileMode) bool {
	if !s.isPersons {
		return nil
	}
	top, _ := resolve(s.path)
	var linked []string // what the dot-names at the top lead to
	entries, unread := os.ReadDir(top)
	for _, entry := range entries {
		if entry.Name()[0] == '.' && entry.Type() == fs.ModeSymlink {
			target, _ := resolve(filepath.Join(top, entry.Name()))
			linked = append(linked, target)
		}
	}
	guarded := func(path string) bool {
		names := splitPath(path)
		return names[0] != "." && strings.HasPrefix(names[0], ".") || slices.ContainsFunc(names, isGit)
	}
	return func(path string, kind fs.FileMode) bool {
		if !filepath.IsLocal(path) {
			return false // the root refuses it, in better words
		}
		resolved, sure := resolve(filepath.Join(top, path))
		inside, err := filepath.Rel(top, resolved)
		return unread != nil || err != nil || !sure || kind == fs.ModeSymlink ||
			slices.Contains(splitPath(path), "..") || guarded(filepath.Clean(path)) || guarded(inside) ||
			slices.ContainsFunc(linked, func(target string) bool { return holds(target, resolved) })
	}
}

// relative returns local as a path from the folder. This only lets an absolute path
// name what is inside.
func (s *scratch) relative(local string) string {
	if rest, inside := strings.CutPrefix(local, s.path); inside && (rest == "" || os.IsPathSeparator(rest[0])) {
		return "." + rest
	}
	return local
}

func (s *scratch) absolute(local string) string { return filepath.Join(s.path, s.relative(local)) }

// explain says where the folder is, if a local path was the cause of err.
func (s *scratch) explain(err error) error {
	switch {
	case errors.Is(err, filesys.ErrProtected):
		return fault.From(err).Next("%s; give another local name", protectionRule)
	case errors.Is(err, filesys.ErrOutside):
		return fault.From(err).Next("Use a path inside the scratch folder, %s, or ask the person for another", s.path).
			Suggest(hostlink.SetScratch, "")
	case errors.Is(err, fs.ErrNotExist):
		return fault.From(err).Next("Check the path; a local one starts in the scratch folder, %s", s.path)
	}
	return err
}
