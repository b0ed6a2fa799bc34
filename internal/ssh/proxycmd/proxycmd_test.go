//go:build unix

package proxycmd_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/ssh/proxycmd"
)

func TestClosingEndsACommandThatResistsAndAllThatItStarted(t *testing.T) {
	t.Parallel()
	fifo := filepath.Join(t.TempDir(), "held")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	conn, err := proxycmd.Start(`sh -c 'trap "" TERM HUP; exec 3>"$FIFO"; sleep 600 & read line; echo "$line"; wait'`,
		[]string{"PATH=" + os.Getenv("PATH"), "FIFO=" + fifo}, func(string) {})
	require.NoError(t, err)
	held, err := os.Open(fifo)
	require.NoError(t, err)
	defer held.Close()

	_, err = io.WriteString(conn, "hello\n")
	require.NoError(t, err)
	echoed, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "hello\n", echoed)

	require.NoError(t, conn.Close())
	_, err = io.ReadAll(held) // which ends once no process holds the other end
	require.NoError(t, err)
}
