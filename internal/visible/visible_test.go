package visible_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		`plain "é" \ 世界`: `plain "é" \ 世界`,
		"a\nb\r\x1b[2J":  `a\nb\r\x1b[2J`,
		"rm\u202efdp.":   `rm\u202efdp.`,
		"caf\xe9\u009b":  `caf\xe9\u009b`,
	} {
		assert.Equal(t, want, visible.Line(text))
	}
}
