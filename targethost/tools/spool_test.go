package tools

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
	"github.com/hostlink-sdk/hostlink/mask"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func hunter() *mask.Masker { return mask.New(mask.NewSecret("pw", "hunter2-hunter3")) }

func TestPagesAddUpToTheStream(t *testing.T) {
	store, masker := &outputs{dir: t.TempDir(), maxOnDisk: maxOnDisk}, hunter()
	rapid.Check(t, func(t *rapid.T) {
		pieces := []string{"a", "é", "日", "😀", "hunter2-hunter3"}
		if rapid.Bool().Draw(t, "binary") {
			pieces = append(pieces, "\xff", "\x80", "\xe6\x97", "\xf0")
		}
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), "")
		s := newSpool(store, masker)
		_, err := s.Write([]byte(text))
		require.NoError(t, err)
		require.NoError(t, s.end(true))
		var got masked
		for offset := int64(0); offset < s.len(); {
			page, next, err := s.page(offset, rapid.Int64Range(1, 9).Draw(t, "limit"))
			require.NoError(t, err)
			require.Greater(t, next, offset)
			require.True(t, utf8.ValidString(string(page)) || !utf8.ValidString(text))
			got, offset = got+page, next
		}
		require.Equal(t, masker.String(text), string(got))
	})
}

func TestAPauseShowsTextButNoHalfOfACharacterOrASecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSpool(&outputs{maxOnDisk: maxOnDisk}, hunter())
		s.goLive()
		defer func() { assert.NoError(t, s.end(true)) }()
		for _, step := range [][2]string{{"> \xe6\x97", "> "}, {"\xa5 hunter2-", "> 日 "}, {"hunter3 ", "> 日 [masked:pw] "}} {
			_, err := s.Write([]byte(step[0]))
			require.NoError(t, err)
			time.Sleep(2 * pause)
			page, _, err := s.page(0, 100)
			require.NoError(t, err)
			assert.Equal(t, step[1], string(page))
		}
	})
}

func testJob(store *outputs) *job {
	j := newJob(context.Background(), &Call{set: &Set{outputs: store}, host: &Host{ID: "h"}}, mask.New())
	j.id = store.newID()
	return j
}

func TestACommandThatMayStillRunIsNotCalledStopped(t *testing.T) {
	for _, reason := range []stopReason{timedOut, cancelled, toldToStop, outputLimit} {
		j := testJob(&outputs{})
		j.stop(reason)
		unstopped := ErrFailed.Errorf("it may still be running")
		j.finish(-1, unstopped)
		assert.Empty(t, j.stopped)
		assert.Equal(t, unstopped, j.err)
	}
}

// printing returns a finished job that printed size bytes.
func printing(store *outputs, size int) *job {
	j := testJob(store)
	stdout, _ := j.meters(func(Progress) {})
	var err error
	for ; size > 0 && err == nil; size -= 1024 {
		_, err = stdout.Write(make([]byte, 1024))
	}
	j.finish(0, err)
	return j
}

func TestKeptOutputIsBounded(t *testing.T) {
	for name, room := range map[string]int{"by count": maxKept + 50, "by size": 10} {
		t.Run(name, func(t *testing.T) {
			store := &outputs{dir: t.TempDir(), maxOnDisk: int64(room) * 40 << 10}
			favourite := store.keep(printing(store, 40<<10))
			for range maxKept + 20 {
				store.keep(printing(store, 40<<10))
				require.NotNil(t, store.use("h", favourite.id), "what is being read stays")
			}
			assert.Len(t, store.kept, min(room, maxKept))
			assert.EqualValues(t, len(store.kept)*40<<10, store.onDisk.Load())
			assert.Nil(t, store.use("h", "out-2"))
			store.discard()
			assert.Zero(t, store.onDisk.Load())
		})
	}
}

func TestOutputThatCannotBeKept(t *testing.T) {
	assert.Equal(t, outputLimit, printing(&outputs{dir: t.TempDir(), maxOnDisk: 64 << 10}, 1<<20).stopped)
	require.ErrorContains(t, printing(&outputs{dir: os.DevNull, maxOnDisk: maxOnDisk}, 1<<20).err, "output cannot be kept")
}

func BenchmarkSpool(b *testing.B) {
	store, masker := &outputs{dir: b.TempDir(), maxOnDisk: maxOnDisk}, hunter()
	chunk := bytes.Repeat([]byte("a line of a log, of 32 letters.\n"), 1024)
	b.SetBytes(256 << 20)
	for b.Loop() {
		s := newSpool(store, masker)
		for range (256 << 20) / len(chunk) {
			_, _ = s.Write(chunk) // end reports a failure
		}
		require.NoError(b, s.end(true))
		s.discard()
	}
}

func TestAGapShowsNoPieceOfASecret(t *testing.T) {
	const secret = "hunter2-hunter3"
	for cut := 1; cut < len(secret); cut++ {
		masker := hunter()
		s := newSpool(&outputs{maxOnDisk: maxOnDisk}, masker)
		_, _ = s.Write([]byte("before " + secret[:len(secret)-1])) // end reports a failure
		require.NoError(t, s.skip(100))
		_, _ = s.Write([]byte(secret[cut:] + strings.Repeat(".", masker.Reach()) + "after"))
		require.NoError(t, s.end(true))
		text, _, err := s.page(0, maxText)
		require.NoError(t, err)
		assert.Regexp(t, `^before \n\[about 100 bytes are no longer on the server\]\n\.*after$`, text)
	}
}

func TestAnExcerptAccountsForEveryByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "\n", "😀", "é"}), 0, 400).Draw(t, "text"), "")
		s := newSpool(&outputs{maxOnDisk: maxOnDisk}, mask.New())
		_, _ = s.Write([]byte(text)) // end reports a failure
		require.NoError(t, s.end(true))
		e, err := ends(s, 0, rapid.Int64Range(1, 600).Draw(t, "limit"), rapid.Bool().Draw(t, "lines"))
		require.NoError(t, err)
		require.True(t, utf8.ValidString(string(e.joined())))
		require.Equal(t, text, string(e.head)+text[e.gapAt:e.gapAt+e.gap]+string(e.tail))
	})
}
