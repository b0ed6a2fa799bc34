package floors_test

import (
	"go/doc"
	"go/parser"
	"go/token"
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

func readTree(t *testing.T, files map[string]string) tree {
	t.Helper()
	packages := tree{}
	for name, text := range files {
		dir := path.Dir(name)
		if packages[dir] == nil {
			packages[dir] = &pkg{}
		}
		require.NoError(t, packages[dir].read(name, text))
	}
	return packages
}

func (p *pkg) read(name, text string) error {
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
