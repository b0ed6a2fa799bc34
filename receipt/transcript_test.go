package receipt_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
)

func TestTheRecordingOfAKilledRunIsRecoveredAndVerified(t *testing.T) {
	r, live := create(t, nil)
	recording, err := r.Recording("web", 3)
	require.NoError(t, err)
	_, err = io.WriteString(recording, "{}\n[1,")
	require.NoError(t, err)

	dir := killed(t, live)
	require.NoError(t, receipt.Recover(dir, nil))
	path := filepath.Join(dir, "receipts", "host-web-shell-3.cast")
	found, err := receipt.Recordings(dir)
	require.NoError(t, err)
	assert.Equal(t, []receipt.Recording{{Shell: "web-shell-3", Path: path}}, found)
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "{}\n", string(kept))

	_, err = receipt.Verify(dir, nil)
	require.NoError(t, err)
	require.NoError(t, addTo(path, "[2,\"o\",\"forged\"]\n"))
	_, err = receipt.Verify(dir, nil)
	require.ErrorIs(t, err, receipt.ErrInvalid)
}
