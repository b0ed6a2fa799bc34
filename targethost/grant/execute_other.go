//go:build !linux

package grant

import "syscall"

func endsWithGate() *syscall.SysProcAttr { return nil }
