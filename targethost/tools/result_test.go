package tools

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
)

func TestAResultIsMaskedAtEveryDepth(t *testing.T) {
	type name string
	type entry struct {
		Name name      `json:"name"`
		When time.Time `json:"when,omitzero"`
	}
	type result struct {
		entry
		Entries []entry  `json:"entries"`
		None    []string `json:"none"`
		Pointer *string  `json:"pointer"`
		Absent  *int     `json:"absent,omitempty"`
		Done    masked   `json:"done"`
	}
	const secret = "hunter2-hunter3"
	got, err := encode(hunter(), result{
		entry: entry{secret, time.Unix(0, 0).UTC()}, Entries: []entry{{Name: "\xff" + secret}, {Name: "<b>"}}, Pointer: new(secret), Done: "as is",
	})
	require.NoError(t, err)
	assert.JSONEq(t, `{"name":"[masked:pw]","when":"1970-01-01T00:00:00Z","entries":[{"name_base64":"/1ttYXNrZWQ6cHdd"},{"name":"<b>"}],
		"none":[],"pointer":"[masked:pw]","done":"as is"}`, string(got))
}

func TestAnErrorIsMaskedThroughItsQuoting(t *testing.T) {
	masker := mask.New(mask.NewSecret("pw", `hünt\ner2`))
	for _, printed := range []string{`hünt\ner2`, "hün\x1b[mt\\ner2", "h\x00\xfc\x00n\x00t\x00\\\x00n\x00e\x00r\x002\x00"} {
		assert.Equal(t, `a " and "[masked:pw]"`, maskMessage(masker, fmt.Sprintf(`a " and %+q`, printed)))
	}
	assert.Equal(t, `open '[masked:pw]'`, maskMessage(masker, `open 'aMO8bn'$'\n''RcbmVyMg'`))
	assert.Equal(t, `C:\new "\x1b"`, maskMessage(masker, `C:\new "\x1b"`))
}

func TestABadPatternIsNotQuotedInPart(t *testing.T) {
	_, err := shellReadArgs{WaitFor: "hun[ter2-and-more"}.until()
	require.ErrorContains(t, err, "missing closing ]")
	assert.NotContains(t, err.Error(), "ter2")
}
