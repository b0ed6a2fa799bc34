package sshkey

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

// DefaultAgent is where ssh looks for the ssh-agent if SSH_AUTH_SOCK is not set.
const DefaultAgent = `\\.\pipe\openssh-ssh-agent`

// dialAgent opens a named pipe of this computer, or else a socket.
func dialAgent(ctx context.Context, socket string) (io.ReadWriteCloser, error) {
	pipe := filepath.FromSlash(socket)
	if !strings.HasPrefix(strings.ToLower(pipe), `\\.\pipe\`) {
		return dialSocket(ctx, socket)
	}
	name, err := windows.UTF16PtrFromString(pipe)
	if err != nil {
		return nil, err
	}
	// Overlapped, so that closing ends a read. The pipe's owner may identify us, but not act as us.
	const flags = windows.FILE_FLAG_OVERLAPPED | windows.SECURITY_SQOS_PRESENT | windows.SECURITY_IDENTIFICATION
	for {
		handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE, 0, nil,
			windows.OPEN_EXISTING, flags, 0)
		if err == nil {
			return os.NewFile(uintptr(handle), pipe), nil
		}
		if !errors.Is(err, windows.ERROR_PIPE_BUSY) {
			return nil, &os.PathError{Op: "open", Path: pipe, Err: err}
		}
		select {
		case <-time.After(10 * time.Millisecond): // the agent is taking another client
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
