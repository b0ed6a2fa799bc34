package manual_test

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
)

func pages(t *testing.T) map[string]manual.Page {
	t.Helper()
	all := map[string]manual.Page{}
	for name, text := range manual.Files(t, ".md") {
		all[name] = manual.Parse(name, text)
	}
	return all
}

func TestParse(t *testing.T) {
	page := manual.Parse("a.md", "# One\r\ntext\n```sh\n# no heading\nls\n```\n## Two\n```\nplain\n```\n\n    a\n     b\n- item\n    goes on\n  ```ini\n  c\n  ```\n")
	assert.Equal(t, manual.Page{
		Path: "a.md", Prose: "# One\ntext\n## Two\n\n- item\n    goes on\n", Headings: []string{"One", "Two"},
		Blocks: []manual.Block{{Language: "sh", Text: "# no heading\nls\n"}, {Text: "plain\n"}, {Text: "a\n b\n"}, {Language: "ini", Text: "  c\n"}},
	}, page)
	assert.Equal(t, []string{"# no heading\nls\n"}, page.Code("sh"))
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page manual.Page) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range page.Headings {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return names
}

func TestLinksResolve(t *testing.T) {
	all, module, link := pages(t), manual.Module(t), regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	var fromReadme []string
	for name, page := range all {
		for _, match := range link.FindAllStringSubmatch(page.Prose, -1) {
			target := name
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			_, err := fs.Stat(module, target)
			assert.True(t, err == nil && (match[2] == "" || slices.Contains(anchors(all[target]), match[2])), "%s: %s leads nowhere", name, match[0])
			if name == "README.md" {
				fromReadme = append(fromReadme, target)
			}
		}
	}
	for name := range all {
		assert.True(t, path.Dir(name) != "docs" || slices.Contains(fromReadme, name), "the README does not lead to %s", name)
	}
}

// A page cites a test as `TestName`, or with its package as `mask.TestName`.
func TestCitedTestsExist(t *testing.T) {
	exists, declaration := map[string]bool{}, regexp.MustCompile(`(?m)^func ((?:Test|Fuzz)\w+)\(`)
	for name, text := range manual.Files(t, ".go") {
		for _, match := range declaration.FindAllStringSubmatch(text, -1) {
			exists[match[1]], exists[path.Base(path.Dir(name))+"."+match[1]] = true, true
		}
	}
	checked, citation := 0, regexp.MustCompile("`((?:[a-z-]+\\.)?(?:Test|Fuzz)[A-Z]\\w*)`")
	for name, page := range pages(t) {
		for _, match := range citation.FindAllStringSubmatch(page.Prose, -1) {
			assert.True(t, exists[match[1]], "%s cites %s, which does not exist", name, match[1])
			checked++
		}
	}
	assert.Positive(t, checked)
}
