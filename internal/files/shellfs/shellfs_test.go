package shellfs

import (
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

func FuzzReadInfos(f *testing.F) {
	f.Add("a b\n", "41ed 4096 0 ./d//\n")
	f.Add("\n81a4 1 1 x", "81a4 -1 0 ./x//\n")
	f.Fuzz(func(t *testing.T, name, output string) {
		infos, _ := readInfos(strings.NewReader(output))
		for _, info := range infos {
			require.GreaterOrEqual(t, info.Size, int64(0))
		}
		if name == "" || len(name) > 255 || strings.Contains(name, "/") {
			return
		}
		line := fmt.Sprintf("89a0 7 9 ./%s//\n", name)
		infos, err := readInfos(strings.NewReader(line + line))
		require.NoError(t, err)
		want := filesys.Info{Name: name, Size: 7, Mode: fs.ModeSetuid | 0o640, ModTime: time.Unix(9, 0)}
		require.Equal(t, []filesys.Info{want, want}, infos)
	})
}

func TestAListingEndsAtItsLimit(t *testing.T) {
	const line = "81a4 1 1 ./x//\n"
	full := strings.Repeat(line, filesys.MaxEntries)
	_, err := readInfos(strings.NewReader(full))
	require.NoError(t, err)
	_, err = readInfos(strings.NewReader(full + line))
	require.ErrorIs(t, err, filesys.ErrTooMany)
}

func TestALaneThatEndsAtItsLastRequestHasSucceeded(t *testing.T) {
	c := &call{done: make(chan struct{}), input: &input{open: make(chan struct{}), closed: make(chan struct{})}}
	c.input.to = filesys.WriterFunc(func([]byte) (int, error) {
		close(c.done)
		return 0, io.ErrClosedPipe
	})
	close(c.input.open)
	require.NoError(t, (&lane{call: c}).finish(0, strings.NewReader(""), io.Discard))
}

func FuzzParseFormer(f *testing.F) {
	f.Add("81a4 0:0 3\nab\n")
	f.Add("41ed 0:0 4096\n./a\n./b\n")
	f.Add("absent 2\n")
	f.Fuzz(func(t *testing.T, record string) {
		var former filesys.Former
		if parseFormer(&former, record); former.HasContent {
			require.Len(t, former.Content, int(*former.Size), "an undo would write a part of a file")
			require.True(t, strings.HasSuffix(record, "\n"+former.Content) || former.Content == "")
		}
		for _, name := range former.Files {
			require.Contains(t, record, name)
		}
	})
}
