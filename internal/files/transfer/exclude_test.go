package transfer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// A folder's path ends with a slash here. The lab compares whole copies with rsync's.
func TestExclusions(t *testing.T) {
	for pattern, c := range map[string]struct{ matches, misses string }{
		"*.log":     {"a.log x/a.log .log d.log/", "a.logs"},
		"cache/":    {"cache/ x/cache/", "cache mycache/"},
		"/build":    {"build build/", "x/build"},
		"a/b":       {"a/b x/a/b", "xa/b a/x/b"},
		"a/*":       {"a/b a/b/", "a/ a"},
		"a/**/z":    {"a/b/z a/b/c/z", "a/z"},
		"**/z":      {"z a/z", "az"},
		"a/***":     {"a/", "a"},
		"[!a-c]?":   {"dx x/éé", "ax d"},
		`\*.(x)`:    {"*.(x)", "a.(x)"},
		`a\b`:       {`a\b`, "ab"},
		"*.py[cod]": {"x.pyc", "x.py"},
	} {
		e, err := parseExclusions([]string{pattern})
		require.NoError(t, err, pattern)
		for want, names := range map[bool]string{true: c.matches, false: c.misses} {
			for name := range strings.FieldsSeq(names) {
				assert.Equal(t, want, e.match(strings.CutSuffix(name, "/")), "%s against %s", pattern, name)
			}
		}
	}
	for _, pattern := range []string{"", "/", "./build", "+ keep", "[z-a]"} {
		_, err := parseExclusions([]string{pattern})
		require.ErrorIs(t, err, fault.BadArguments, pattern)
	}
}

func FuzzExclusions(f *testing.F) {
	f.Add("**/[!a-c]?*.log", "x/d1.log")
	f.Add("/a (b)/***", "a (b)")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		parsed, err := parseExclusions([]string{pattern})
		if err != nil {
			require.ErrorIs(t, err, fault.BadArguments)
			return
		}
		if matched := parsed.match(name, false); !strings.ContainsAny(pattern+name, "*?[/\uFFFD") {
			require.Equal(t, name == pattern, matched, "a plain name stands for itself alone")
		}
	})
}
