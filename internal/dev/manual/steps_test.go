package manual_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
)

func TestStepsAreWhatNothingElseChecks(t *testing.T) {
	page := manual.Page{Path: "README.md", Blocks: []manual.Block{
		{Language: "go", Text: "package main\n"}, {Text: "its output\n"},
		{Language: "go", Text: "f()\n"}, {Text: "indented\n"},
		{Language: "yaml", Text: "host: box\n"}, {Language: "yaml", Text: "services:\n"}, {Text: "host: a prompt\n"},
		{Language: "sh", Text: "go test ./...\n"}, {Language: "sh", Text: "go run ./internal/dev/bench\n"},
	}}
	assert.Equal(t, []string{"indented\n", "services:\n", "host: a prompt\n", "go run ./internal/dev/bench\n"}, page.Steps())
}

// A test that follows a page fails in its turn if it leaves a step out.
func TestEveryPageWithStepsIsFollowed(t *testing.T) {
	followed, call := map[string]bool{}, regexp.MustCompile(`[fF]ollow\(t, "(\S+\.md)"`)
	for _, text := range manual.Files(t, ".go") {
		for _, match := range call.FindAllStringSubmatch(text, -1) {
			followed[match[1]] = true
		}
	}
	for name, page := range pages(t) {
		if !followed[name] {
			assert.Empty(t, page.Steps(), "no test runs these blocks of %s: follow the page in TestLabManual", name)
		}
	}
}

func TestEachExceptionIsOneBlock(t *testing.T) {
	for _, exception := range manual.Exceptions() {
		found := 0
		for _, block := range manual.Read(t, exception.Page).Blocks {
			if strings.Contains(block.Text, exception.Cue) {
				found++
			}
		}
		assert.Equal(t, 1, found, "%+v", exception)
	}
}
