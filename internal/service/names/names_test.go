package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
)

func TestCheck(t *testing.T) {
	for _, good := range []string{"a", "7", "Web_1-b", strings.Repeat("a", 48)} {
		require.NoError(t, names.Check("host", good))
	}
	for _, bad := range []string{"", "-a", "a.b", "a/b", "a b", "a\n", "é", "aéa", "a:b", strings.Repeat("a", 49)} {
		require.ErrorIs(t, names.Check("host", bad), fault.BadArguments, bad)
	}
}
