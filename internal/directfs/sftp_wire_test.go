package directfs

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

func FuzzEntries(f *testing.F) {
	f.Add("name", "-rw-r--r-- 1", []byte{0, 0, 0, 9, 1})
	f.Fuzz(func(t *testing.T, name, line string, junk []byte) {
		type entry struct {
			Name, Line string
			Flags      uint32
			Size       uint64
			Mode       uint32
		}
		body := slices.Concat([]byte{0, 0, 0, 2}, ssh.Marshal(entry{name + "1", line, 5, 1, 2}), ssh.Marshal(entry{name, line, 5, 3, 4}))
		require.Equal(t, map[string]string{name + "1": line, name: line}, maps.Collect(entries(body)))
		for name, line := range entries(junk) {
			require.Less(t, len(name)+len(line), len(junk))
		}
	})
}
