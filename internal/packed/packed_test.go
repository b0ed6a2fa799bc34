package packed_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/packed"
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

func TestWalkUncoversEachLayer(t *testing.T) {
	text := []byte(strings.Repeat("hidden text ", 20))
	gz := gzipped(t, text)
	_, zipped := archives(t, text)
	tarOfGzip, zipOfGzip := archives(t, gz)
	streams := map[string][]byte{
		"gzip": gz, "cut short": gz[:len(gz)-4], "zip": zipped,
		"gzip in tar": tarOfGzip, "gzip in zip": zipOfGzip, "gzip in tar in gzip": gzipped(t, tarOfGzip),
	}
	bzip2 := exec.Command("bzip2")
	bzip2.Stdin = bytes.NewReader(text)
	if stream, err := bzip2.Output(); err == nil {
		streams["bzip2"] = stream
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

func FuzzWalk(f *testing.F) {
	tarred, zipped := archives(f, gzipped(f, []byte("text")))
	f.Add(tarred)
	f.Add(zipped)
	f.Fuzz(func(t *testing.T, stream []byte) {
		if _, err := uncovered(stream); err != nil {
			require.ErrorIs(t, err, packed.ErrTooLarge)
		}
	})
}
