package detach

import (
	"bufio"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A tally is a sink that counts.
type tally struct{ written, skipped int64 }

func (t *tally) Write(p []byte) (int, error) { t.written += int64(len(p)); return len(p), nil }
func (t *tally) Skip(size int64) error       { t.skipped += size; return nil }

func FuzzReadFrames(f *testing.F) {
	f.Add("stdout 0 3\nabcstdout 1 4\nbcdestderr 9 1\nxstate running full\nstate 3 child\n")
	f.Add("stdout 9223372036854775807 1\nastdout 5 1\nb")
	f.Fuzz(func(t *testing.T, frames string) {
		var stdout, stderr tally
		follower := NewFollower(nil, ID{}, &stdout, &stderr)
		read := func() {
			_ = follower.readFrames(bufio.NewReader(strings.NewReader(frames)), func(state State) { // most are garbled
				require.Contains(t, []Phase{Running, Exited, Stopped, TimedOut, Lost}, state.Phase)
			})
		}
		read()
		first := []tally{stdout, stderr}
		require.LessOrEqual(t, stdout.written+stderr.written, int64(len(frames)))
		read()
		second := []tally{stdout, stderr}
		require.Equal(t, first, second, "each byte is copied once")
	})
}

func FuzzParseID(f *testing.F) {
	f.Add("job-abcd2345@root")
	f.Fuzz(func(t *testing.T, text string) {
		if id, ok := ParseID(text); ok {
			require.Equal(t, text, id.String())
			require.NotContains(t, id.name, "/", "it names a folder")
		}
	})
}
