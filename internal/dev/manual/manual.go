// Package manual reads the project's Markdown pages for the tests that hold them
// to the code. Its own tests check links, Go and data. Every other block is a
// step, which a lab test must take from a [Reader].
package manual

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Page is one Markdown file.
type Page struct {
	Path     string   // from the module's root, with slashes
	Prose    string   // all that is outside the blocks
	Headings []string // without their # signs
	Blocks   []Block
}

// A Block is the text between two fences, or a paragraph that is indented by four spaces.
type Block struct {
	Language string // empty if no fence names one
	Text     string
}

// Module returns the files of the module that the test runs in.
func Module(t *testing.T) fs.FS {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return os.DirFS(dir)
		}
		require.NotEqual(t, dir, filepath.Dir(dir), "the test runs outside a module")
		dir = filepath.Dir(dir)
	}
}

// Files returns the text of the module's files with an extension, by path. Like
// the go command, it passes over testdata and hidden folders.
func Files(t *testing.T, extension string) map[string]string {
	t.Helper()
	module, files := Module(t), map[string]string{}
	require.NoError(t, fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != extension:
			return nil
		}
		text, err := fs.ReadFile(module, name)
		files[name] = string(text)
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

// Read returns the page at a path from the module's root, such as "docs/cli.md".
func Read(t *testing.T, name string) Page {
	t.Helper()
	text, err := fs.ReadFile(Module(t), name)
	require.NoError(t, err)
	return Parse(name, string(text))
}

// Parse takes a page apart. It knows only the Markdown that the manual uses.
func Parse(name, text string) Page {
	page := Page{Path: name}
	var fenced, indented, afterBlank bool
	for line := range strings.Lines(strings.ReplaceAll(text, "\r\n", "\n")) {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		code, deep := strings.CutPrefix(line, "    ")
		indented = indented && deep
		switch {
		case fence:
			if fenced = !fenced; fenced {
				page.Blocks = append(page.Blocks, Block{Language: language})
			}
		case fenced:
			page.Blocks[len(page.Blocks)-1].Text += line
		case indented:
			page.Blocks[len(page.Blocks)-1].Text += code
		case deep && afterBlank:
			page.Blocks, indented = append(page.Blocks, Block{Text: code}), true
		case strings.HasPrefix(line, "#"):
			page.Headings = append(page.Headings, strings.Trim(line, "# \n"))
			fallthrough
		default:
			page.Prose += line
		}
		afterBlank = line == "\n"
	}
	return page
}

// Code returns the text of the page's blocks in one language, in their order.
func (p Page) Code(language string) (texts []string) {
	for _, block := range p.Blocks {
		if block.Language == language {
			texts = append(texts, block.Text)
		}
	}
	return texts
}
