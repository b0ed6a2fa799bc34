package grant

import "syscall"

// endsWithGate keeps a program from outliving a killed gate, and so its time limit.
func endsWithGate() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
