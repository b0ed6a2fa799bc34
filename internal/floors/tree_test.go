package floors_test

import (
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/hostlink-sdk/hostlink"

// A tree has the module's packages by folder. It is read from the source, so it
// covers every operating system and build tag at once.
type tree map[string]*pkg

type pkg struct {
	ours, theirs   []string // what its code imports: folders of this module, and other paths
	hasCode        bool
	checkedExample bool
}

func readTree(t *testing.T, source fs.FS) tree {
	t.Helper()
	packages := tree{}
	require.NoError(t, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		dir := path.Dir(name)
		if packages[dir] == nil {
			packages[dir] = &pkg{}
		}
		return packages[dir].read(source, name)
	}))
	return packages
}

func (p *pkg) read(source fs.FS, name string) error {
	text, err := fs.ReadFile(source, name)
	if err != nil {
		return err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments)
	if err != nil {
		return err
	}
	if strings.HasSuffix(name, "_test.go") {
		checked := slices.ContainsFunc(doc.Examples(file), func(e *doc.Example) bool { return e.Output != "" })
		p.checkedExample = p.checkedExample || checked && strings.HasSuffix(file.Name.Name, "_test")
		return nil
	}
	p.hasCode = true
	for _, spec := range file.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		if err != nil {
			return err
		}
		if dir, ok := strings.CutPrefix(imported, module+"/"); ok {
			p.ours = append(p.ours, dir)
		} else {
			p.theirs = append(p.theirs, imported)
		}
	}
	return nil
}

// links returns dir and all of this module that it imports, by any route.
func (tr tree) links(dir string) []string {
	linked := []string{dir}
	for i := 0; i < len(linked); i++ {
		if p := tr[linked[i]]; p != nil {
			for _, next := range p.ours {
				if !slices.Contains(linked, next) {
					linked = append(linked, next)
				}
			}
		}
	}
	return linked
}

// uses reports whether dir's own code imports anything under one of the paths.
func (tr tree) uses(dir string, paths ...string) bool {
	return tr[dir] != nil && slices.ContainsFunc(tr[dir].theirs, func(imported string) bool { return under(imported, paths...) })
}

func under(name string, parents ...string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return strings.HasPrefix(name+"/", parent+"/") })
}
