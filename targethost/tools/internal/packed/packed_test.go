package packed_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/packed"
)

func gzipped(tb testing.TB, data []byte) []byte {
	tb.Helper()
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, err := w.Write(data)
	require.NoError(tb, err)
	require.NoError(tb, w.Close())
	return out.Bytes()
}

// archives returns a tar and a zip that hold data behind another file.
func archives(tb testing.TB, data []byte) (tarred, zipped []byte) {
	tb.Helper()
	files := fstest.MapFS{"a": {Data: []byte("PK, and other text")}, "b": {Data: data}}
	var tarOut, zipOut bytes.Buffer
	tarWriter, zipWriter := tar.NewWriter(&tarOut), zip.NewWriter(&zipOut)
	for _, err := range []error{tarWriter.AddFS(files), tarWriter.Close(), zipWriter.AddFS(files), zipWriter.Close()} {
		require.NoError(tb, err)
	}
	return tarOut.Bytes(), zipOut.Bytes()
}

type part struct{ io.Writer }

func (part) Close() error { return nil }

func uncovered(stream []byte) (string, error) {
	var all strings.Builder
	err := packed.Walk(bytes.NewReader(stream), func() io.WriteCloser { return part{&all} })
	return all.String(), err
}

func through(data []byte, program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.Stdin = bytes.NewReader(data)
	return cmd.Output()
}

func TestWalkRefusesWhatNeedsTooMuchMemory(t *testing.T) {
	for program, option := range map[string]string{"xz": "--lzma2=dict=96MiB,mf=hc3", "zstd": "--long=27"} {
		t.Run(program, func(t *testing.T) {
			stream, err := through([]byte("text"), program, option)
			if err != nil {
				t.Skipf("%s does not run: %v", program, err)
			}
			_, err = uncovered(stream)
			require.ErrorIs(t, err, packed.ErrTooLarge)
		})
	}
}

func TestWalkUncoversEachLayer(t *testing.T) {
	text := []byte(strings.Repeat("hidden text ", 20))
	gz := gzipped(t, text)
	_, zipped := archives(t, text)
	tarOfGzip, zipOfGzip := archives(t, gz)
	streams := map[string][]byte{
		"gzip": gz, "cut short": gz[:len(gz)-4], "zip": zipped,
		"gzip in tar": tarOfGzip, "gzip in zip": zipOfGzip, "gzip in tar in gzip": gzipped(t, tarOfGzip),
	}
	var stored bytes.Buffer
	w := zip.NewWriter(&stored)
	for _, data := range [][]byte{gzipped(t, nil), gz} {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: "a", Method: zip.Store})
		require.NoError(t, err)
		_, err = entry.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	streams["gzip stored in zip with no size"] = stored.Bytes()
	for _, program := range []string{"bzip2", "xz", "zstd"} {
		if stream, err := through(text, program); err == nil {
			streams[program] = stream
			streams[program+" in tar"], streams[program+" in zip"] = archives(t, stream)
		}
	}
	for name, stream := range streams {
		require.NotContains(t, string(stream), string(text), name)
		got, err := uncovered(stream)
		require.NoError(t, err, name)
		assert.Contains(t, got, string(text), name)
	}
	got, err := uncovered(text)
	require.NoError(t, err)
	assert.Empty(t, got)
}

func TestWalkRefusesBombs(t *testing.T) {
	deep := []byte("x")
	for range 10 {
		deep = gzipped(t, deep)
	}
	wide := gzipped(t, bytes.Repeat(gzipped(t, make([]byte, 1<<20)), 2000))
	for _, bomb := range [][]byte{deep, wide} {
		require.ErrorIs(t, packed.Walk(bytes.NewReader(bomb), func() io.WriteCloser { return part{io.Discard} }), packed.ErrTooLarge)
	}
}

// A cup takes a little, so that a fuzzer spends no time on bombs.
type cup struct{ room *int }

var errFull = errors.New("full")

func (c cup) Write(p []byte) (int, error) {
	if *c.room -= len(p); *c.room < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func FuzzWalk(f *testing.F) {
	gz := gzipped(f, []byte("text"))
	_, zipped := archives(f, gz)
	f.Add(gz)
	entries, _, _ := bytes.Cut(zipped, []byte("PK\x01\x02")) // the index at the end is never read
	f.Add(entries)
	f.Fuzz(func(t *testing.T, stream []byte) {
		room := 16 << 10
		err := packed.Walk(bytes.NewReader(stream), func() io.WriteCloser { return part{cup{&room}} })
		if room < 0 {
			require.Error(t, err)
		} else if err != nil {
			require.ErrorIs(t, err, packed.ErrTooLarge)
		}
	})
}
