//go:build lab

package targethost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
)

func TestLabAListingGivesExactNames(t *testing.T) {
	p := openLabPlace(t, lab.Host{}, false)
	p.sh(`printf 1 >plain; printf 22 >"$(printf 'caf\351')"; printf 333 >"$(printf 'caf\357\277\275')"`)
	entries, err := p.List(t.Context(), ".")
	require.NoError(t, err)
	sizes := map[string]int64{}
	for _, entry := range entries {
		sizes[entry.Name()] = entry.Size()
	}
	assert.Equal(t, map[string]int64{"plain": 1, "caf\xe9": 2, "caf\ufffd": 3}, sizes)
	assert.Equal(t, "22", p.read("caf\xe9"))

	_, err = p.List(t.Context(), "/proc") // whose entries come and go
	require.NoError(t, err)
}
