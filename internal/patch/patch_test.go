package patch_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
	"github.com/hostlink-sdk/hostlink/internal/patch"
	"github.com/hostlink-sdk/hostlink/mask"
)

func TestMain(m *testing.M) { seeded.Main(m) }

const secret, twoLines = "kT9vQ2xLm7Rw4zHp", "zR4nW8cJ1yBd\n6sXfq0LmP3aa"

var masker = mask.New(mask.NewSecret("pw", secret), mask.NewSecret("two", twoLines)).
	WithWeak(mask.NewSecret("weak", "ubuntu"))

func diff(t require.TestingT, old, now string) string {
	hunks, ok := patch.Diff(old, now, masker)
	require.True(t, ok)
	return hunks
}

// edited draws two texts that share most of their pieces.
func edited(t *rapid.T, pieces ...string) (old, now string) {
	piece := rapid.SampledFrom(append(pieces,
		"a\n", "a\n", "b\n", "\n", "c\r\n", "\r", "d", "\ufeff", "\xe9", "-", "+", " ", "\\ No\n", "@@ -1 +1 @@\n"))
	for range rapid.IntRange(0, 60).Draw(t, "pieces") {
		text, fate := piece.Draw(t, "piece"), rapid.IntRange(0, 20).Draw(t, "fate")
		if fate != 19 {
			old += text
		}
		if fate != 20 {
			now += text
		}
	}
	return old, now
}

func TestAnyChangeComesBackByteForByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, now := edited(t)
		restored, err := patch.Reverse(diff(t, old, now), now)
		require.NoError(t, err)
		require.Equal(t, old, restored)
	})
}

func TestNoSecretIsShownAndNoPlaceholderWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, now := edited(t, secret, twoLines)
		hunks := diff(t, old, now)
		for part := range strings.FieldsSeq(secret + " " + twoLines) {
			require.NotContains(t, hunks, part)
		}
		restored, err := patch.Reverse(hunks, now)
		require.NotContains(t, restored, "[masked:")
		if !removesPlaceholder(hunks) {
			require.NoError(t, err)
			require.Equal(t, old, restored)
		}
	})
}

func removesPlaceholder(hunks string) bool {
	for line := range strings.Lines(hunks) {
		if line[0] == '-' && strings.Contains(line, "[masked:") {
			return true
		}
	}
	return false
}

func TestARemovedSecretComesBackOnlyFromTheFile(t *testing.T) {
	old, now := "db://u:"+secret+"@old\n", "db://u:"+secret+"@new\n"
	restored, err := patch.Reverse(diff(t, old, now), now)
	require.NoError(t, err)
	assert.Equal(t, old, restored)

	_, err = patch.Reverse(diff(t, old, "none\n"), "none\n")
	require.ErrorIs(t, err, patch.ErrMasked)
	_, err = patch.Reverse(diff(t, old, now), "db://u:"+secret+"@newer\n")
	require.ErrorIs(t, err, patch.ErrMismatch)
}

func TestAWeakSecretStaysMaskedWhenItsNameChanges(t *testing.T) {
	for _, c := range []struct{ old, now, want string }{
		{"PASSWORD=ubuntu\n", "X=ubuntu\n", "-PASSWORD=[masked:weak]\n+X=[masked:weak]\n"},
		{"X: 'ubuntu'\n", "password: 'ubuntu'\n", "-X: '[masked:weak]'\n+password: '[masked:weak]'\n"},
		{"user=ubuntu\nPASSWORD=ubuntu\n", "user=ubuntu\nurl=archive.ubuntu.com/ubuntu\n",
			" user=ubuntu\n-PASSWORD=[masked:weak]\n+url=archive.ubuntu.com/ubuntu\n"},
	} {
		_, lines, _ := strings.Cut(diff(t, c.old, c.now), "\n")
		assert.Equal(t, c.want, lines)
	}
}

func FuzzReverse(f *testing.F) {
	f.Add("@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n", "a\nc")
	f.Add("@@ -1 +0,0 @@\n-[masked:a]\n@@ -9 +0 @@\n [masked:a][masked:b]\n", "x\n")
	f.Add("@@ -0,0 +1 @@\n+a\n+b\n", "a\n")
	f.Fuzz(func(t *testing.T, hunks, now string) {
		if old, err := patch.Reverse(hunks, now); err != nil {
			require.Empty(t, old)
		}
		restored, err := patch.Reverse(diff(t, hunks, now), now) // two texts of any kind
		if !strings.Contains(hunks+now, "[masked:") && masker.String(hunks) == hunks && masker.String(now) == now {
			require.NoError(t, err)
			require.Equal(t, hunks, restored)
		}
	})
}
