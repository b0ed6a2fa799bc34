//go:build lab

package wine_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/hostlink-sdk/hostlink/internal/ssh/proxycmd"
)

func TestAProxyCommandEndsWithItsConnection(t *testing.T) {
	if os.Getenv("IS_PROXY") != "" { // one that takes no notice of the end of its input
		fmt.Println(os.Getpid())
		time.Sleep(time.Hour)
	}
	self, err := os.Executable()
	require.NoError(t, err)
	conn, err := proxycmd.Start(`"`+self+`" -test.run `+t.Name(), append(os.Environ(), "IS_PROXY=1"), func(string) {})
	require.NoError(t, err)
	var pid uint32
	_, err = fmt.Fscanln(conn, &pid)
	require.NoError(t, err)
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, pid)
	require.NoError(t, err)

	require.NoError(t, conn.Close())
	event, err := windows.WaitForSingleObject(process, uint32(time.Minute.Milliseconds()))
	require.NoError(t, err)
	assert.EqualValues(t, windows.WAIT_OBJECT_0, event)
}
