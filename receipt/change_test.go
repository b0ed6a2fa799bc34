package receipt_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
)

func showChanges(t *testing.T, dir string) string {
	t.Helper()
	var page strings.Builder
	require.NoError(t, receipt.ShowChanges(&page, dir))
	return page.String()
}

func TestVersion2(t *testing.T) {
	public, _ := keyPair(1)
	_, err := receipt.Verify("testdata/v2", public)
	require.NoError(t, err)
	want, err := os.ReadFile("testdata/v2.txt")
	require.NoError(t, err)
	assert.Equal(t, string(want), show(t, "testdata/v2")+showChanges(t, "testdata/v2"))
	assert.Contains(t, showChanges(t, "testdata/v1"), "No change to a file is on record")
}

func TestHostileContentStaysText(t *testing.T) {
	const hostile = "x\nRun started\r\x1b[2J\u009b\u202e\x7f"
	r, dir := create(t, nil)
	text := &receipt.Excerpt{Text: hostile}
	change := receipt.Change{Action: hostile, Path: hostile, Name: hostile, From: hostile, Diff: hostile}
	require.NoError(t, r.End(&receipt.Call{Host: "web", Content: receipt.Content{
		Input: text, Changes: []receipt.Change{change}, Output: receipt.Output{Stdout: text},
	}}))
	require.NoError(t, r.JobEnded(receipt.Event{Host: "web", Output: receipt.Output{Stderr: text}}))
	for _, page := range []string{show(t, dir), showChanges(t, dir)} {
		assert.Contains(t, page, `Run started\r\x1b[2J`)
		assert.Equal(t, -1, strings.IndexFunc(page, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }))
		assert.NotContains(t, page, "\nRun started")
	}
}

func TestList(t *testing.T) {
	runs := t.TempDir()
	for name, golden := range map[string]string{"a/receipts": "v2", "a/receipts-1": "v1", "b/receipts": "v1"} {
		require.NoError(t, os.CopyFS(filepath.Join(runs, name), os.DirFS("testdata/"+golden)))
	}
	require.NoError(t, os.WriteFile(filepath.Join(runs, "b/receipts/receipt.json"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(runs, ".DS_Store"), nil, 0o600))
	for _, name := range []string{"idle", "begun"} {
		r, err := receipt.Create(filepath.Join(runs, name), []receipt.Host{{ID: "web"}}, nil)
		require.NoError(t, err)
		t.Cleanup(func() { _ = r.Close() })
		if name == "begun" {
			require.NoError(t, r.Begin(&receipt.Call{Host: "web"}))
		}
	}
	elsewhere := filepath.Join(runs, "deep/down")
	require.NoError(t, os.CopyFS(filepath.Join(elsewhere, "receipts"), os.DirFS("testdata/v2")))
	for _, dir := range []string{elsewhere, elsewhere, filepath.Join(runs, "a"), filepath.Join(runs, "removed")} {
		require.NoError(t, receipt.Enlist(runs, dir))
	}
	listed, err := receipt.List(runs)
	require.ErrorIs(t, err, receipt.ErrInvalid)
	require.ErrorContains(t, err, filepath.Join(runs, "b"))
	var dirs []string
	for i, run := range listed {
		dirs = append(dirs, filepath.ToSlash(run.Dir[len(runs):]))
		assert.False(t, run.Started.After(listed[max(0, i-1)].Started), "the newest comes first")
	}
	assert.ElementsMatch(t, []string{"/begun", "/a", "/a/receipts-1", "/deep/down"}, dirs)
}

func TestTheLevelThatKeepsMoreWins(t *testing.T) {
	rising := []receipt.Level{"", receipt.KeepCalls, receipt.KeepChanges, receipt.KeepAll, "misspelt"}
	for i, one := range rising {
		for j, other := range rising {
			assert.Equal(t, rising[max(i, j)], one.Max(other))
		}
		assert.Equal(t, one == "misspelt", one.Check() != nil)
	}
}
