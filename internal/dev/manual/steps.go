package manual

import (
	"regexp"
	"slices"
	"strings"
)

// An Exception is a block that no [Reader] takes.
type Exception struct {
	Page   string
	Cue    string // text that no other block of the page contains
	Reason string
}

// Exceptions returns them all.
func Exceptions() []Exception {
	return []Exception{
		{"README.md", "go test ./...", ".ci/outside runs it"},
		{"README.md", "GOPRIVATE", ".ci/outside runs it"},
		{"README.md", "$CHECKOUT", ".ci/outside runs it"},
		{"docs/architecture.md", "agent -> mcpserver", "a diagram"},
		{"docs/observation.md", "agent -> broker", "a diagram"},
		{"docs/performance.md", "./internal/dev/bench", "it takes a quiet machine for ten minutes"},
		{"docs/tutorial.md", "asked about a write call", "the test of examples/tutorial compares it with the output"},
		{"internal/dev/lab/README.md", "lab down", "it runs the tests themselves, as .ci/run does"},
		{"internal/dev/lab/README.md", "LAB_SYSTEM=", ".ci/servers runs it"},
	}
}

// IsProgram reports whether the block is a whole Go program. The next block is its output.
func (b Block) IsProgram() bool {
	return b.Language == "go" && strings.HasPrefix(b.Text, "package main\n")
}

// Format returns the first key of a JSON or YAML block that hostlink reads:
// "intake" for a manifest, "seq" for a log line and "host" for a host's settings.
// For any other block it is empty.
func (b Block) Format() string {
	key := regexp.MustCompile(`^\W*(intake|seq|host)"?:`).FindStringSubmatch(b.Text)
	if key == nil || b.Language != "json" && b.Language != "yaml" {
		return ""
	}
	return key[1]
}

// Steps returns the text of the blocks that are left to a [Reader]: all but the
// [Exceptions], and the Go and the formats that this package's tests check.
func (p Page) Steps() (steps []string) {
	for i, block := range p.Blocks {
		checked := block.Language == "go" || block.Format() != "" || i > 0 && p.Blocks[i-1].IsProgram()
		excepted := slices.ContainsFunc(Exceptions(), func(e Exception) bool {
			return e.Page == p.Path && strings.Contains(block.Text, e.Cue)
		})
		if !checked && !excepted {
			steps = append(steps, block.Text)
		}
	}
	return steps
}
