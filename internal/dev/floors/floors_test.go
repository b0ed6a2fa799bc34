package floors_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
)

// floors places every public package. One may link only those below it. An
// internal package that is not listed stands as high as what it imports.
var floors = map[string]int{
	"targethost/gateway":     5,
	"targethost/undo":        5,
	"targethost/runner":      4,
	"targethost/mcpserver":   4,
	"targethost/console":     4,
	"targethost/broker":      4,
	"targethost/connector":   4,
	"intake/tty":             4,
	"intake/handoff":         4,
	"targethost/tools":       3,
	"targethost/gateway/api": 3,
	"targethost/hosttest":    3,
	"intake":                 3,
	"targethost":             2,
	"targethost/live":        2,
	"targethost/observe":     2,
	"receipt":                2,
	"knownhosts":             1,
	"targethost/netpolicy":   1,
	"targethost/hostfs":      1,
	"targethost/linkevent":   1,
	"targethost/forward":     2,
	"targethost/approval":    1,
	"targethost/grant":       1,
	"targethost/process":     1,
	"manifest":               1,
	"mask":                   1,
	"internal/service/store": 1,
	".":                      0,
}

const mcpSDK = "github.com/modelcontextprotocol/go-sdk"

// heavy is what a program must not pay for if it wants only masking or a link.
var heavy = []string{
	mcpSDK, "go.etcd.io/bbolt", "filippo.io/age", "github.com/spf13", "github.com/schollz/progressbar",
	"github.com/charmbracelet",
}

// A rule returns what is wrong with one package.
type rule func(tr tree, dir string) []string

func isPublic(dir string) bool {
	return !under(dir, "examples") && !slices.Contains(strings.Split(dir, "/"), "internal")
}

func linksOnlyLowerFloors(tr tree, dir string) (faults []string) {
	floor, placed := floors[dir]
	if !placed {
		if isPublic(dir) {
			return []string{dir + " is public and has no floor"}
		}
		return nil
	}
	for _, linked := range tr.links(dir)[1:] {
		if under(linked, "examples") || isPublic(linked) && floors[linked] >= floor {
			faults = append(faults, fmt.Sprintf("%s links %s, which is not below it", dir, linked))
		}
	}
	return faults
}

func examplesUsePublicPackages(tr tree, dir string) (faults []string) {
	for _, imported := range tr[dir].ours {
		if under(dir, "examples") && !isPublic(imported) && !under(imported, dir) {
			faults = append(faults, fmt.Sprintf("%s imports %s, which is not public", dir, imported))
		}
	}
	return faults
}

func onePackageKnowsMCP(tr tree, dir string) []string {
	if tr.uses(dir, mcpSDK) && !under(dir, "targethost/mcpserver", "internal/dev/bench") {
		return []string{dir + " imports the MCP SDK"}
	}
	return nil
}

func smallPackagesStaySmall(tr tree, dir string) (faults []string) {
	if dir != "mask" && dir != "targethost" {
		return nil
	}
	for _, linked := range tr.links(dir) {
		if linked == "internal/service/store" || tr.uses(linked, heavy...) {
			faults = append(faults, fmt.Sprintf("%s links a heavy library through %s", dir, linked))
		}
	}
	return faults
}

func publicPackagesHaveAnExample(tr tree, dir string) []string {
	if isPublic(dir) && dir != "." && !tr[dir].checkedExample {
		return []string{dir + " has no Example with an Output comment in its external tests"}
	}
	return nil
}

func (tr tree) check(rules ...rule) (faults []string) {
	for dir, p := range tr {
		for _, rule := range rules {
			if p.hasCode {
				faults = append(faults, rule(tr, dir)...)
			}
		}
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

var importRules = []rule{linksOnlyLowerFloors, examplesUsePublicPackages, onePackageKnowsMCP, smallPackagesStaySmall}

func TestImports(t *testing.T) {
	tr := readTree(t, manual.Files(t, ".go"))
	require.Contains(t, tr.links("targethost"), "mask", "the module was not read")
	assert.Empty(t, tr.check(importRules...))
}

func TestExamples(t *testing.T) {
	assert.Empty(t, readTree(t, manual.Files(t, ".go")).check(publicPackagesHaveAnExample))
}

func TestEachRuleCatchesItsBreach(t *testing.T) {
	source := map[string]string{}
	for name, imported := range map[string]string{
		"mask/a.go":            module + "/internal/bridge",
		"internal/bridge/a.go": module + "/manifest",
		"manifest/a.go":        "github.com/spf13/cobra",
		"manifest/a_test.go":   mcpSDK + "/mcp",
		"intake/a_windows.go":  mcpSDK + "/mcp",
		"examples/embed/a.go":  module + "/internal/fault",
		"newcomer/a.go":        "fmt",
	} {
		source[name] = fmt.Sprintf("package p\nimport %q", imported)
	}
	const checked = "package p_test\nfunc Example() {\n// Output: x\n}"
	for name, text := range map[string]string{
		"mask": checked, "manifest": checked, "newcomer": checked, "intake": "package p_test\nfunc Example() {}",
	} {
		source[name+"/example_test.go"] = text
	}
	assert.Equal(t, []string{
		"examples/embed imports internal/fault, which is not public",
		"intake has no Example with an Output comment in its external tests",
		"intake imports the MCP SDK",
		"mask links a heavy library through manifest",
		"mask links manifest, which is not below it",
		"newcomer is public and has no floor",
	}, readTree(t, source).check(append(importRules, publicPackagesHaveAnExample)...))
}
