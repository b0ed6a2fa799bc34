//go:build lab

package mask_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
)

func TestLabFewFalseFindsInEtc(t *testing.T) {
	copied := t.TempDir() // the server shares this machine's /tmp
	lab.Root(t, "cp -r /etc "+copied)
	lab.Root(t, "rm -f "+copied+"/etc/chromium.d/apikeys") // Debian's real keys, which are rightly found
	finds, lines := falseFinds(t, copied)
	t.Logf("%d finds in %d lines:\n%s", len(finds), lines, strings.Join(finds, "\n"))
	assert.LessOrEqual(t, len(finds), lines/10_000)
}
