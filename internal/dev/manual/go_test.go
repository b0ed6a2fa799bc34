package manual_test

import (
	"cmp"
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
)

// spaced makes code comparable however it is indented or aligned.
func spaced(code string) string { return " " + strings.Join(strings.Fields(code), " ") + " " }

// provenCode returns the programs in examples/, and the files whose Examples all check their output.
func provenCode(t *testing.T) (sources []string) {
	t.Helper()
	for name, text := range manual.Files(t, ".go") {
		proven := strings.HasPrefix(name, "examples/")
		if strings.HasSuffix(name, "_test.go") && path.Dir(name) != "examples/tutorial" { // its page shows a test
			file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments)
			require.NoError(t, err)
			examples := doc.Examples(file)
			proven = len(examples) > 0 && !slices.ContainsFunc(examples, func(e *doc.Example) bool { return e.Output == "" })
		}
		if proven {
			sources = append(sources, spaced(text))
		}
	}
	return sources
}

func TestGoBlocksAreCutFromCheckedExamples(t *testing.T) {
	sources, checked := provenCode(t), 0
	for name, page := range pages(t) {
		for _, block := range page.Blocks {
			if block.Language != "go" || block.IsProgram() {
				continue
			}
			found := slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, spaced(block.Text)) })
			assert.True(t, found, "%s has code that is in no checked Example:\n%s", name, block.Text)
			checked++
		}
	}
	assert.Greater(t, checked, 5)
}

// A whole program is followed by a block with its output.
func TestProgramsPrintWhatTheirPagesSay(t *testing.T) {
	testkit.Slow(t)
	checked := 0
	for name, page := range pages(t) {
		for i, block := range page.Blocks {
			if !block.IsProgram() {
				continue
			}
			require.Less(t, i+1, len(page.Blocks), "%s does not show its program's output", name)
			dir := t.TempDir()
			source, binary := filepath.Join(dir, "main.go"), filepath.Join(dir, "main.exe")
			require.NoError(t, os.WriteFile(source, []byte(block.Text), 0o600))
			printed, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, source).CombinedOutput()
			require.NoError(t, err, "%s: %s", name, printed)

			program := exec.CommandContext(t.Context(), binary)
			program.Dir = dir
			printed, err = program.CombinedOutput()
			require.NoError(t, err, "%s: %s", name, printed)
			assert.Equal(t, page.Blocks[i+1].Text, string(printed), name)
			checked++
		}
	}
	assert.Positive(t, checked)
}

// Prose names a Go identifier with its package, as in `runner.Config.SigningKey`, or
// with a variable, as in `link.Shell`. Another module's name is one that our code uses too.
func TestGoNamesInProseExist(t *testing.T) {
	source := map[string]string{}
	var all strings.Builder
	for name, text := range manual.Files(t, ".go") {
		all.WriteString(text)
		if !strings.HasSuffix(name, "_test.go") {
			source[path.Base(path.Dir(name))] += text
		}
	}
	checked, qualified := 0, regexp.MustCompile("`\\*?([a-z]+)((?:\\.[A-Z]\\w*)+)")
	for name, page := range pages(t) {
		for _, match := range qualified.FindAllStringSubmatch(page.Prose, -1) {
			used := source[match[1]] == "" && strings.Contains(all.String(), match[1]+match[2])
			if used || strings.HasPrefix(match[2], ".Test") || strings.HasPrefix(match[2], ".Fuzz") {
				continue
			}
			for identifier := range strings.SplitSeq(match[2][1:], ".") {
				declaration := regexp.MustCompile(`(?m)^(func (\(.*?\) )?|type |const |var |\t(\w+, )*)` + identifier + `\b`)
				assert.True(t, declaration.MatchString(cmp.Or(source[match[1]], all.String())), "%s names %s%s, which does not exist", name, match[1], match[2])
			}
			checked++
		}
	}
	assert.Greater(t, checked, 20)
}

// An internal package is named by its last element, in an item of a list that names its group.
func TestArchitectureNamesEveryPackage(t *testing.T) {
	page, missing := manual.Read(t, "docs/architecture.md"), map[string]bool{}
	names := func(text, name string) bool { return strings.Contains(text, "`"+name+"`") }
	for name := range manual.Files(t, ".go") {
		dir := path.Dir(name)
		inGroup := slices.ContainsFunc(strings.Split(page.Prose, "\n- ")[1:], func(item string) bool {
			return names(item, path.Dir(dir)) && names(item, path.Base(dir))
		})
		if dir != "." && !names(page.Prose, dir) && !inGroup {
			missing[dir] = true
		}
	}
	assert.Empty(t, missing, "packages that %s does not name", page.Path)
}

// These are the programs of the first release's README and examples/embed. They are never edited.
func TestReleasedProgramsStillBuild(t *testing.T) {
	testkit.Slow(t)
	build := exec.CommandContext(t.Context(), "go", "build", "./testdata/released/readme", "./testdata/released/embed")
	printed, err := build.CombinedOutput()
	require.NoError(t, err, "%s", printed)
}
